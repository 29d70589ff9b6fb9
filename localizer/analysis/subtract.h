/*
 * Subtracts one block, in two ways. Each flow is subtracted on its own shortest paths, at the
 * points that tell flows apart; and all traffic is subtracted on the whole fabric, at every point
 * with a total. reconcile.h then makes one account of the two.
 */
#pragma once

#include "localizer/analysis/census.h"
#include "localizer/analysis/sheet.h"

struct subtractor;

struct subtraction_scope {
	const bool *unmarked; /* by the census's flows: leave it out, and the totals that hold it */
	bool totals_unmarked; /* leave out every point at which flows are not told apart */
	const bool *only;     /* by the census's flows: write no balance for others. May be NULL */
	tap_id without;       /* one more tap to leave out, or ID_NONE */
};

/* Counts of what the subtraction could and could not follow. */
struct subtraction_tally {
	uint64_t packets;         /* that entered the measured part of the fabric */
	uint64_t foreign_packets; /* with no path in the fabric file: checked on links alone */
	struct flow foreign_example;
	uint64_t stray_packets; /* seen off their shortest paths */
};

struct subtractor *subtractor_create(const struct fabric *fabric);
void subtractor_destroy(struct subtractor *subtractor);

/* Replaces the sheet's balances: the flows' in the census's order, and then the totals'. */
struct subtraction_tally subtractor_run(struct subtractor *subtractor, const struct census *census,
                                        const struct subtraction_scope *scope, struct sheet *sheet);
