#include "localizer/analysis/evidence.h"

#include <math.h>

/* The cost of supposing that a fault picks its victims by address, as a bad table entry does. */
#define SELECTIVE_COST 14.0
/* An ACK is no longer than this, and says nothing about a fault that spares small packets. */
#define SMALL_PACKET_BYTES 80

static void gather_routes(struct evidence *evidence)
{
	const struct sheet *episode = evidence->episode;
	struct intern numbers = {0};

	array_for_each (balance, &episode->balances) {
		uint32_t number = sheet_number_route(episode, balance, &numbers);

		if (number == evidence->routes.n)
			array_push(
				&evidence->routes,
				(struct route){.example = balance, .first_loss_block = INT64_MAX});
		array_push(&evidence->route_of, number);
		if (balance_lost(balance) == 0)
			continue;

		struct route *route = &evidence->routes.at[number];

		route->lost += balance_lost(balance);
		route->first_loss_block = MIN(route->first_loss_block, balance->first_block);
		route->last_loss_block = MAX(route->last_loss_block, balance->last_block);
	}
	intern_free(&numbers);
}

static void gather_candidates(struct evidence *evidence, struct intern *numbers)
{
	for (uint32_t i = 0; i < evidence->routes.n; i++) {
		struct route *route = &evidence->routes.at[i];

		if (route->lost == 0)
			continue;
		slice_for_each (member, &evidence->episode->members, route->example->members) {
			uint32_t number =
				intern_add(numbers, &member->element, sizeof member->element);

			if (number == evidence->candidates.n)
				array_push(&evidence->candidates,
				           (struct candidate){member->element});
			array_push(&evidence->candidates.at[number].lossy_routes, i);
			array_push(&route->candidates, number);
		}
	}
}

void evidence_gather(struct evidence *evidence, const struct sheet *episode)
{
	struct intern numbers = {0};

	*evidence = (struct evidence){.episode = episode};
	gather_routes(evidence);
	gather_candidates(evidence, &numbers);

	for (size_t i = 0; i < evidence->route_of.n; i++) {
		const struct balance *balance = &episode->balances.at[i];
		uint32_t route = evidence->route_of.at[i];

		/* A clean total may only be clean because its flows answer for the loss. */
		if (balance->is_total && evidence->routes.at[route].lost == 0)
			continue;
		slice_for_each (member, &episode->members, balance->members) {
			uint32_t number =
				intern_find(&numbers, &member->element, sizeof member->element);

			if (number != ID_NONE)
				array_push(&evidence->candidates.at[number].crossings,
				           (struct crossing){balance, member, route});
		}
	}
	intern_free(&numbers);
}

void evidence_free(struct evidence *evidence)
{
	array_for_each (route, &evidence->routes)
		array_free(&route->candidates);
	array_for_each (candidate, &evidence->candidates) {
		array_free(&candidate->lossy_routes);
		array_free(&candidate->crossings);
	}
	array_free(&evidence->route_of);
	array_free(&evidence->routes);
	array_free(&evidence->candidates);
}

/* Traffic that a fault could have struck: by the packet, and by the byte beyond an ACK's size. */
struct exposure {
	double packets;
	double payload;
};

struct weighing {
	double lost;
	struct exposure lossy;
	struct exposure lossy_expected;
	struct exposure clean_known;
	struct exposure clean_expected;
	size_t n_clean_routes;
	double dodge_cost; /* of ECMP sending the lossy routes through it, and no clean one */
	double least_share;
	bool lacks_bytes;
};

static void expose(struct exposure *exposure, const struct balance *balance, double packets)
{
	double mean_bytes = (double)balance->in.bytes / (double)balance->in.packets;

	exposure->packets += packets;
	exposure->payload += packets * fmax(0, mean_bytes - SMALL_PACKET_BYTES);
}

static void weigh(struct evidence *evidence, const struct crossing *crossing, struct weighing *sum)
{
	const struct balance *balance = crossing->balance;
	struct route *route = &evidence->routes.at[crossing->route];
	bool new_route = route->visit != evidence->visit;
	double share = crossing->member->share;
	double known = (double)crossing->member->crossed;
	double expected = known > 0 ? known : share * (double)balance->in.packets;

	route->visit = evidence->visit;
	sum->lacks_bytes |= !balance->has_bytes;
	if (route->lost > 0) {
		expose(&sum->lossy, balance, (double)balance->in.packets);
		expose(&sum->lossy_expected, balance,
		       fmax(expected + (double)balance_lost(balance) * (share < 1),
		            share * (double)balance->in.packets));
		sum->dodge_cost -= new_route ? log(share) : 0;
		sum->least_share = fmin(sum->least_share, share);
		return;
	}
	expose(&sum->clean_known, balance, known);
	expose(&sum->clean_expected, balance, expected);
	sum->n_clean_routes += new_route;
	sum->dodge_cost -= new_route && known == 0 && share < 1 ? log1p(-share) : 0;
}

/* If a fault struck all traffic alike, the cost of each of its losses missing the clean part. */
static double spread_cost(const struct weighing *sum, struct exposure clean, struct exposure lossy)
{
	double ratio = clean.packets / lossy.packets;

	if (!sum->lacks_bytes && lossy.payload > 0)
		ratio = fmin(ratio, clean.payload / lossy.payload);
	return sum->lost * log1p(ratio);
}

/* The candidate gets the kindest of three stories, since a wrong acquittal blames another. */
static double cost_of(const struct weighing *sum, size_t n_lossy_routes)
{
	double lossy = (double)n_lossy_routes;
	double clean = (double)sum->n_clean_routes;

	/* Traffic is sprayed evenly over its paths. */
	double sprayed = spread_cost(sum, sum->clean_expected, sum->lossy_expected);
	/* Each flow keeps to one path. The first lossy one had to take some path, at no cost. */
	double pinned = spread_cost(sum, sum->clean_known, sum->lossy) + sum->dodge_cost +
	                log(sum->least_share);
	/* The fault picked these routes out of all that cross it. */
	double selective =
		SELECTIVE_COST + lgamma(lossy + clean + 1) - lgamma(lossy + 1) - lgamma(clean + 1);

	return fmin(sprayed, fmin(pinned, selective));
}

struct fit evidence_fit(struct evidence *evidence, const struct candidate *candidate,
                        const bool *wanted)
{
	struct fit fit = {.first_block = INT64_MAX};
	struct weighing sum = {.least_share = 1};

	array_for_each (number, &candidate->lossy_routes) {
		const struct route *route = &evidence->routes.at[*number];

		if (!wanted[*number])
			continue;
		fit.n_routes++;
		fit.first_block = MIN(fit.first_block, route->first_loss_block);
		fit.last_block = MAX(fit.last_block, route->last_loss_block);
		sum.lost += (double)route->lost;
	}
	if (fit.n_routes == 0)
		return fit;

	evidence->visit++;
	array_for_each (crossing, &candidate->crossings)
		if ((wanted[crossing->route] || evidence->routes.at[crossing->route].lost == 0) &&
		    balance_overlaps(crossing->balance, fit.first_block, fit.last_block))
			weigh(evidence, crossing, &sum);

	fit.cost = cost_of(&sum, fit.n_routes);
	fit.rate = sum.lost / (sum.lossy_expected.packets + sum.clean_expected.packets);
	return fit;
}
