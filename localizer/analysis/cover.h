/* The cheapest set of faults that explains some lossy routes. Costs are those of fit.h. */
#pragma once

#include "localizer/analysis/fit.h"

/* A story is dismissed when it costs this much more than the best: odds of 1,000 to 1. */
#define DISMISSAL_COST 6.9

/* What a search works with. Sets of routes are arrays of bool, by route. */
struct inquiry {
	const struct fabric *fabric;
	struct evidence evidence;
	id_list proven; /* elements that lost packets in a cluster of their own; sorted */
};

/* A candidate that is supposed faulty. */
struct pick {
	const struct candidate *candidate;
	struct fit fit;
	double cost; /* the fit's, and that of one more fault */
};

typedef ARRAY(struct pick) pick_list;

/* The caller frees it. */
bool *cover_no_routes(const struct inquiry *inquiry);

/* How a candidate would do for the wanted routes that it is on, beside `others` (may be NULL). */
struct pick cover_try(struct inquiry *inquiry, const struct candidate *candidate,
                      const bool *wanted, const pick_list *others);

/*
 * Fills an empty list with picks that each explain a route that no other does. Only candidates on
 * fewer than `route_limit` of the wanted routes take part. Returns the cost of the whole, which is
 * infinite if they cannot explain them all.
 */
double cover_find(struct inquiry *inquiry, const bool *wanted, size_t route_limit,
                  pick_list *picks);

/* Sets `own` to the wanted routes that this pick alone explains, and returns how many. */
size_t cover_own_routes(const struct inquiry *inquiry, const pick_list *picks,
                        const struct pick *pick, const bool *wanted, bool *own);
