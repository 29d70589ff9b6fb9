/*
 * An episode, arranged for inference, and how well one element explains its losses.
 *
 * A route is a set of elements that some traffic was confined to. An element is a candidate if it
 * is on a route that lost packets. Costs are negative natural logarithms of likelihoods, so a
 * difference of 7 is odds of a thousand to one.
 */
#pragma once

#include "localizer/analysis/sheet.h"

struct route {
	const struct balance *example;
	id_list candidates;
	uint64_t lost;
	int64_t first_loss_block;
	int64_t last_loss_block;
	uint64_t visit; /* private */
};

struct crossing {
	const struct balance *balance;
	const struct member *member;
	uint32_t route;
};

struct candidate {
	element_id element;
	id_list lossy_routes;
	ARRAY(struct crossing) crossings;
};

/* It points into the episode, which has to outlive it. */
struct evidence {
	const struct sheet *episode;
	id_list route_of; /* by balance */
	ARRAY(struct route) routes;
	ARRAY(struct candidate) candidates;
	uint64_t visit; /* private */
};

/* How one candidate fits those of some lossy routes that it is on. */
struct fit {
	size_t n_routes; /* 0: it is on none, and the rest means nothing */
	double cost;     /* of the routes through it that lost nothing meanwhile */
	double rate;
	int64_t first_block;
	int64_t last_block;
};

void evidence_gather(struct evidence *evidence, const struct sheet *episode);
void evidence_free(struct evidence *evidence);

/* `wanted` is by route. Lossy routes that are not wanted count neither for nor against. */
struct fit evidence_fit(struct evidence *evidence, const struct candidate *candidate,
                        const bool *wanted);
