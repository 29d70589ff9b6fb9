/*
 * How well does one faulty element explain some of an episode's losses? What counts against it
 * is the traffic that crossed it meanwhile and lost nothing. Costs are negative natural logarithms
 * of likelihoods, so a difference of 7 is odds of a thousand to one.
 */
#pragma once

#include "localizer/analysis/evidence.h"

struct fit {
	size_t n_routes; /* of the wanted ones. If it is on none, the rest means nothing */
	double cost;
	double rate;
	int64_t first_block;
	int64_t last_block;
};

/* `wanted` is by route. Lossy routes that are not wanted count neither for nor against. */
struct fit fit_candidate(const struct fabric *fabric, struct evidence *evidence,
                         const struct candidate *candidate, const bool *wanted);
