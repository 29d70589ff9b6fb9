/* Turns a closed block's tallies, which are by MAC pair, into a report's rows, which are by point.
 */
#pragma once

#include "collector/count/tally.h"
#include "lib/model/report.h"

/* A block has a tally of each kind for each address family. */
enum tally_kind {
	TALLY_IN_PHASE,
	TALLY_OFF_PHASE,
	TALLY_UNCOLOURED,
	TALLY_KINDS,
};

struct rows;

struct rows *rows_create(const struct fabric *fabric, tap_id tap);
void rows_destroy(struct rows *rows);

/* Fills in the report's rows, and adds the packets to its count of fates. */
void rows_fill(struct rows *rows, struct tally tallies[TALLY_KINDS][2], struct report *report);
