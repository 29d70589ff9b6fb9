#include "localizer/analysis/infer.h"

#include <math.h>

#include "localizer/analysis/fit.h"

/* A story is dismissed when it costs this much more than the best: odds of 1,000 to 1. */
#define DISMISSAL_COST 6.9
/* One more fault costs just over that, so a suspect that fits perfectly stands against two. */
#define FAULT_COST 7.0
/* A cable that is bad one way is often bad the other way too. */
#define OTHER_DIRECTION_COST 2.0

/* A candidate that is supposed faulty, and the lossy routes that it is needed for. */
struct pick {
	uint32_t candidate;
	struct fit fit;
	uint32_t verdict;
};

typedef ARRAY(struct pick) pick_list;

struct suspect {
	element_id element;
	double cost;
};

typedef ARRAY(struct suspect) suspect_list;

struct inference {
	const struct fabric *fabric;
	struct evidence evidence;
	id_list proven; /* elements that lost packets in a cluster of their own; sorted */
	verdict_list verdicts;
};

static bool *no_routes(const struct inference *inference)
{
	return mem_zeroed(inference->evidence.routes.n, sizeof(bool));
}

static const struct candidate *candidate_at(const struct inference *inference, uint32_t number)
{
	return &inference->evidence.candidates.at[number];
}

static struct fit fit_of(struct inference *inference, const struct candidate *candidate,
                         const bool *wanted)
{
	return fit_candidate(inference->fabric, &inference->evidence, candidate, wanted);
}

/* What it costs to suppose this element faulty, given the picks so far. */
static double prior_cost(const struct inference *inference, element_id element,
                         const pick_list *picks)
{
	const struct fabric *fabric = inference->fabric;

	if (id_list_has_sorted(&inference->proven, element))
		return 0;
	array_for_each (pick, picks)
		if (element_is_link(fabric, element) &&
		    fabric->ports.at[element].peer ==
		            candidate_at(inference, pick->candidate)->element)
			return OTHER_DIRECTION_COST;
	return FAULT_COST;
}

/*
 * Greedy set cover: again and again, the candidate that costs least for each route that it
 * explains. Only those on fewer than `route_limit` of the wanted routes take part. Returns the
 * cost of the whole, which is infinite if they cannot cover them.
 */
static double cover(struct inference *inference, const bool *wanted, size_t route_limit,
                    pick_list *picks)
{
	struct evidence *evidence = &inference->evidence;
	bool *open = mem_copy(wanted, evidence->routes.n, sizeof *open);
	pick_list rest = {0};
	double total = 0;

	for (uint32_t i = 0; i < evidence->candidates.n; i++) {
		struct fit fit = fit_of(inference, candidate_at(inference, i), open);

		if (fit.n_routes > 0 && fit.n_routes < route_limit)
			array_push(&rest, (struct pick){.candidate = i, .fit = fit});
	}

	while (rest.n > 0) {
		const struct pick *best = rest.at;
		double best_cost = INFINITY;
		size_t kept = 0;

		array_for_each (pick, &rest) {
			element_id element = candidate_at(inference, pick->candidate)->element;
			double cost = prior_cost(inference, element, picks) + pick->fit.cost;

			if (cost * (double)best->fit.n_routes <
			    best_cost * (double)pick->fit.n_routes) {
				best = pick;
				best_cost = cost;
			}
		}
		total += best_cost;
		array_push(picks, *best);
		array_for_each (route, &candidate_at(inference, best->candidate)->lossy_routes)
			open[*route] = false;

		array_for_each (pick, &rest) {
			const struct candidate *candidate =
				candidate_at(inference, pick->candidate);
			size_t n_open = 0;

			array_for_each (route, &candidate->lossy_routes)
				n_open += open[*route];
			if (n_open != pick->fit.n_routes)
				pick->fit = fit_of(inference, candidate, open);
			if (n_open > 0)
				rest.at[kept++] = *pick;
		}
		rest.n = kept;
	}

	if (memchr(open, true, evidence->routes.n))
		total = INFINITY;
	array_free(&rest);
	free(open);
	return total;
}

/* Sets `own` to the wanted routes that this pick alone explains, and returns how many. */
static size_t find_own_routes(const struct inference *inference, const pick_list *picks,
                              const struct pick *pick, const bool *wanted, bool *own)
{
	size_t n_own = 0;

	memset(own, 0, inference->evidence.routes.n * sizeof *own);
	array_for_each (route, &candidate_at(inference, pick->candidate)->lossy_routes)
		own[*route] = wanted[*route];
	array_for_each (other, picks)
		if (other != pick)
			array_for_each (route,
			                &candidate_at(inference, other->candidate)->lossy_routes)
				own[*route] = false;
	array_for_each (route, &candidate_at(inference, pick->candidate)->lossy_routes)
		n_own += own[*route];
	return n_own;
}

/* An early pick can turn out to explain nothing that later ones do not. */
static void drop_needless(const struct inference *inference, pick_list *picks, const bool *wanted)
{
	bool *own = no_routes(inference);

	for (size_t i = 0; i < picks->n;) {
		if (find_own_routes(inference, picks, &picks->at[i], wanted, own) > 0)
			i++;
		else
			memmove(&picks->at[i], &picks->at[i + 1],
			        (--picks->n - i) * sizeof *picks->at);
	}
	free(own);
}

/*
 * Adds the candidates that explain all of these routes about as well as the best of them does,
 * and returns the best's cost. Theirs are entered as `base_cost` plus what they cost more.
 */
static double add_rivals(struct inference *inference, const bool *routes, size_t n_routes,
                         double base_cost, suspect_list *suspects)
{
	struct evidence *evidence = &inference->evidence;
	const bool *first = memchr(routes, true, evidence->routes.n);
	suspect_list rivals = {0};
	double best = INFINITY;

	if (!first)
		return best;
	array_for_each (number, &evidence->routes.at[first - routes].candidates) {
		const struct candidate *candidate = candidate_at(inference, *number);
		struct fit fit = fit_of(inference, candidate, routes);
		double cost = fit.cost + prior_cost(inference, candidate->element, &(pick_list){0});

		if (fit.n_routes == n_routes) {
			array_push(&rivals, (struct suspect){candidate->element, cost});
			best = fmin(best, cost);
		}
	}
	array_for_each (rival, &rivals)
		if (rival->cost - best < DISMISSAL_COST)
			array_push(suspects, (struct suspect){rival->element,
			                                      base_cost + rival->cost - best});
	array_free(&rivals);
	return best;
}

/* Adds the parts of the best story with several faults, if that is not to be dismissed. */
static void add_combinations(struct inference *inference, const bool *routes, size_t n_routes,
                             double single_cost, suspect_list *suspects)
{
	pick_list parts = {0};
	double extra_cost = cover(inference, routes, n_routes, &parts) - single_cost;
	bool *own = no_routes(inference);

	if (extra_cost < DISMISSAL_COST) {
		drop_needless(inference, &parts, routes);
		array_for_each (part, &parts)
			add_rivals(inference, own,
			           find_own_routes(inference, &parts, part, routes, own),
			           extra_cost, suspects);
	}
	array_free(&parts);
	free(own);
}

static int compare_suspects(const void *left, const void *right)
{
	const struct suspect *a = left;
	const struct suspect *b = right;

	/* Links are numbered before switches, and among equals are the likelier to fail. */
	return a->cost != b->cost ? COMPARE(a->cost, b->cost) : COMPARE(a->element, b->element);
}

static bool same_suspects(const id_list *a, const id_list *b)
{
	array_for_each (element, a)
		if (!id_list_has(b, *element))
			return false;
	return a->n == b->n;
}

/* Takes over `suspects`, and returns the number of the verdict that has them. */
static uint32_t verdict_for(struct inference *inference, id_list suspects, enum certainty certainty)
{
	for (uint32_t i = 0; i < inference->verdicts.n; i++) {
		if (same_suspects(&inference->verdicts.at[i].suspects, &suspects)) {
			array_free(&suspects);
			return i;
		}
	}
	array_push(&inference->verdicts, (struct verdict){suspects, certainty});
	return (uint32_t)inference->verdicts.n - 1;
}

static void judge_pick(struct inference *inference, const pick_list *picks, struct pick *pick,
                       const bool *wanted)
{
	bool *own = no_routes(inference);
	size_t n_own = find_own_routes(inference, picks, pick, wanted, own);
	suspect_list suspects = {0};
	id_list elements = {0};

	pick->fit = fit_of(inference, candidate_at(inference, pick->candidate), own);
	add_combinations(inference, own, n_own, add_rivals(inference, own, n_own, 0, &suspects),
	                 &suspects);
	array_sort(&suspects, compare_suspects);
	array_for_each (suspect, &suspects)
		id_list_add(&elements, suspect->element);

	pick->verdict = verdict_for(inference, elements,
	                            elements.n == 1 ? CERTAINTY_INFERRED : CERTAINTY_AMBIGUOUS);
	array_free(&suspects);
	free(own);
}

/* A pick's claim on a loss: its rate elsewhere, and next to none outside the time of that. */
static double claim_of(const struct pick *pick, const struct route *route,
                       const struct balance *balance)
{
	if (!id_list_has(&route->candidates, pick->candidate))
		return 0;
	if (!balance_overlaps(balance, pick->fit.first_block, pick->fit.last_block))
		return pick->fit.rate * 1e-6;
	return pick->fit.rate;
}

/* Where several faults lie on one route, they share its loss by their claims. */
static void charge_picks(struct inference *inference, const pick_list *picks,
                         const struct route *route, const struct balance *balance)
{
	uint64_t lost = balance_lost(balance);
	uint64_t charged = 0;
	double all_claims = 0;
	double claims = 0;

	array_for_each (pick, picks)
		all_claims += claim_of(pick, route, balance);
	array_for_each (pick, picks) {
		claims += claim_of(pick, route, balance);

		uint64_t due = (uint64_t)round((double)lost * (claims / all_claims));

		if (due > charged)
			array_push(&inference->verdicts.at[pick->verdict].charges,
			           (struct charge){balance, due - charged});
		charged = due;
	}
}

static void charge_exact(struct inference *inference, const struct route *route,
                         const struct balance *balance)
{
	id_list suspects = {0};

	array_push(&suspects, candidate_at(inference, route->candidates.at[0])->element);
	id_list_add(&inference->proven, suspects.at[0]);

	uint32_t verdict = verdict_for(inference, suspects, CERTAINTY_EXACT);

	array_push(&inference->verdicts.at[verdict].charges,
	           (struct charge){balance, balance_lost(balance)});
}

verdict_list infer(const struct fabric *fabric, const struct sheet *episode)
{
	struct inference inference = {.fabric = fabric};
	struct evidence *evidence = &inference.evidence;
	pick_list picks = {0};

	evidence_gather(evidence, episode);

	bool *wide = no_routes(&inference);

	for (size_t i = 0; i < episode->balances.n; i++) {
		const struct route *route = &evidence->routes.at[evidence->route_of.at[i]];

		wide[evidence->route_of.at[i]] = route->candidates.n > 1;
		if (route->candidates.n == 1 && balance_lost(&episode->balances.at[i]) > 0)
			charge_exact(&inference, route, &episode->balances.at[i]);
	}
	id_list_sort(&inference.proven);

	cover(&inference, wide, SIZE_MAX, &picks);
	drop_needless(&inference, &picks, wide);
	array_for_each (pick, &picks)
		judge_pick(&inference, &picks, pick, wide);
	for (size_t i = 0; i < episode->balances.n; i++)
		if (wide[evidence->route_of.at[i]])
			charge_picks(&inference, &picks,
			             &evidence->routes.at[evidence->route_of.at[i]],
			             &episode->balances.at[i]);

	free(wide);
	array_free(&picks);
	array_free(&inference.proven);
	evidence_free(evidence);
	return inference.verdicts;
}

void verdict_list_free(verdict_list *verdicts)
{
	array_for_each (verdict, verdicts) {
		array_free(&verdict->suspects);
		array_free(&verdict->charges);
	}
	array_free(verdicts);
}
