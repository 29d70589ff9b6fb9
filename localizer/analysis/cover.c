#include "localizer/analysis/cover.h"

#include <math.h>

/* One more fault costs just too much, so that a suspect which fits perfectly stands against two. */
#define FAULT_COST (DISMISSAL_COST + 0.1)
/* A cable that is bad one way is often bad the other way too. */
#define OTHER_DIRECTION_COST 2.0

struct search {
	struct inquiry *inquiry;
	pick_list entrants; /* each candidate that takes part, as it does for all wanted routes */
	pick_list *picks;   /* one whose fit has no routes has been replaced */
	uint32_t *pick_of;  /* by route: the pick that answers for it, or ID_NONE */
};

bool *cover_no_routes(const struct inquiry *inquiry)
{
	return mem_zeroed(inquiry->evidence.routes.n, sizeof(bool));
}

static double prior_cost(const struct inquiry *inquiry, element_id element, const pick_list *others)
{
	const struct fabric *fabric = inquiry->fabric;

	if (id_list_has_sorted(&inquiry->proven, element))
		return 0;
	for (size_t i = 0; others && i < others->n && element_is_link(fabric, element); i++)
		if (fabric->ports.at[element].peer == others->at[i].candidate->element)
			return OTHER_DIRECTION_COST;
	return FAULT_COST;
}

struct pick cover_try(struct inquiry *inquiry, const struct candidate *candidate,
                      const bool *wanted, const pick_list *others)
{
	struct fit fit = fit_candidate(inquiry->fabric, &inquiry->evidence, candidate, wanted);

	return (struct pick){candidate, fit,
	                     fit.cost + prior_cost(inquiry, candidate->element, others)};
}

static void accept(struct search *search, struct pick pick, const bool *routes)
{
	array_for_each (route, &pick.candidate->lossy_routes)
		if (routes[*route])
			search->pick_of[*route] = (uint32_t)search->picks->n;
	array_push(search->picks, pick);
}

/* Brings the candidates up to date with the open routes, and drops those that are on none. */
static void refresh(struct search *search, pick_list *rest, const bool *open)
{
	size_t kept = 0;

	array_for_each (pick, rest) {
		size_t n_open = 0;

		array_for_each (route, &pick->candidate->lossy_routes)
			n_open += open[*route];
		if (n_open != pick->fit.n_routes)
			*pick = cover_try(search->inquiry, pick->candidate, open, NULL);
		pick->cost = pick->fit.cost +
		             prior_cost(search->inquiry, pick->candidate->element, search->picks);
		if (n_open > 0)
			rest->at[kept++] = *pick;
	}
	rest->n = kept;
}

/* Again and again, takes the candidate that costs least for each route that it explains. */
static bool pick_greedily(struct search *search, const bool *wanted)
{
	size_t n_routes = search->inquiry->evidence.routes.n;
	bool *open = mem_copy(wanted, n_routes, sizeof *open);
	pick_list rest = {0};

	array_for_each (entrant, &search->entrants)
		array_push(&rest, *entrant);
	while (rest.n > 0) {
		const struct pick *best = rest.at;

		array_for_each (pick, &rest)
			if (pick->cost * (double)best->fit.n_routes <
			    best->cost * (double)pick->fit.n_routes)
				best = pick;
		accept(search, *best, open);
		array_for_each (route, &best->candidate->lossy_routes)
			open[*route] = false;
		refresh(search, &rest, open);
	}

	bool covered = !memchr(open, true, n_routes);

	array_free(&rest);
	free(open);
	return covered;
}

/* Finds the picks whose routes all cross the candidate. Returns their cost, and their routes. */
static double find_replaceable(const struct search *search, const struct candidate *candidate,
                               bool *routes)
{
	size_t *shared = mem_zeroed(search->picks->n, sizeof *shared);
	size_t n_picks = 0;
	double cost = 0;

	array_for_each (route, &candidate->lossy_routes) {
		uint32_t pick = search->pick_of[*route];

		if (pick != ID_NONE && ++shared[pick] == search->picks->at[pick].fit.n_routes) {
			cost += search->picks->at[pick].cost;
			n_picks++;
		}
	}
	array_for_each (route, &candidate->lossy_routes) {
		uint32_t pick = search->pick_of[*route];

		routes[*route] =
			pick != ID_NONE && shared[pick] == search->picks->at[pick].fit.n_routes;
	}
	free(shared);
	return n_picks > 1 ? cost : 0;
}

/*
 * A faulty switch spares some routes by chance. Greed then starts with its luckiest ports, whose
 * routes all lost, and ends with many faults where one would do. This makes the best such merger.
 */
static bool merge_once(struct search *search)
{
	bool *routes = cover_no_routes(search->inquiry);
	struct pick best = {0};
	double best_saving = 0;

	array_for_each (entrant, &search->entrants) {
		double replaced_cost = find_replaceable(search, entrant->candidate, routes);

		if (replaced_cost == 0)
			continue;

		struct pick merged = cover_try(search->inquiry, entrant->candidate, routes, NULL);

		if (replaced_cost - merged.cost > best_saving) {
			best_saving = replaced_cost - merged.cost;
			best = merged;
		}
	}
	if (best.candidate) {
		find_replaceable(search, best.candidate, routes);
		array_for_each (route, &best.candidate->lossy_routes)
			if (routes[*route])
				search->picks->at[search->pick_of[*route]].fit.n_routes = 0;
		accept(search, best, routes);
	}
	free(routes);
	return best.candidate != NULL;
}

size_t cover_own_routes(const struct inquiry *inquiry, const pick_list *picks,
                        const struct pick *pick, const bool *wanted, bool *own)
{
	size_t n_own = 0;

	memset(own, 0, inquiry->evidence.routes.n * sizeof *own);
	array_for_each (route, &pick->candidate->lossy_routes)
		own[*route] = wanted[*route];
	array_for_each (other, picks)
		for (size_t i = 0; other != pick && i < other->candidate->lossy_routes.n; i++)
			own[other->candidate->lossy_routes.at[i]] = false;
	array_for_each (route, &pick->candidate->lossy_routes)
		n_own += own[*route];
	return n_own;
}

/* Drops the picks that were replaced, and then those that explain nothing that others do not. */
static double tidy(const struct inquiry *inquiry, pick_list *picks, const bool *wanted)
{
	bool *own = cover_no_routes(inquiry);
	double cost = 0;
	size_t kept = 0;

	array_for_each (pick, picks) {
		if (pick->fit.n_routes > 0) {
			cost += pick->cost;
			picks->at[kept++] = *pick;
		}
	}
	picks->n = kept;

	for (size_t i = 0; i < picks->n;) {
		if (cover_own_routes(inquiry, picks, &picks->at[i], wanted, own) > 0)
			i++;
		else
			memmove(&picks->at[i], &picks->at[i + 1],
			        (--picks->n - i) * sizeof *picks->at);
	}
	free(own);
	return cost;
}

double cover_find(struct inquiry *inquiry, const bool *wanted, size_t route_limit, pick_list *picks)
{
	size_t n_routes = inquiry->evidence.routes.n;
	struct search search = {inquiry, .picks = picks,
	                        .pick_of = mem_zeroed(n_routes, sizeof(uint32_t))};

	for (size_t route = 0; route < n_routes; route++)
		search.pick_of[route] = ID_NONE;
	array_for_each (candidate, &inquiry->evidence.candidates) {
		struct pick entrant = cover_try(inquiry, candidate, wanted, NULL);

		if (entrant.fit.n_routes > 0 && entrant.fit.n_routes < route_limit)
			array_push(&search.entrants, entrant);
	}

	bool covered = pick_greedily(&search, wanted);

	while (covered && merge_once(&search))
		continue;
	array_free(&search.entrants);
	free(search.pick_of);

	double cost = tidy(inquiry, picks, wanted);

	return covered ? cost : INFINITY;
}
