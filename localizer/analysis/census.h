/* A block's reports, rearranged for subtraction: who watched each point, and the rows by flow. */
#pragma once

#include "localizer/analysis/block.h"

enum row_kind {
	ROW_COUNTED,
	ROW_UNCOLOURED,
	ROW_UNOBSERVED,
};

/* It points into the block, which has to outlive the census's use. */
struct census_row {
	const struct report_row *row;
	const point_id *points;
	tap_id tap;
	enum row_kind kind;
	uint32_t flow; /* ID_NONE for a row without one */
};

struct census_flow {
	struct flow flow;
	uint32_t first_row;
	uint32_t n_rows;
};

struct watch {
	tap_id tap;      /* ID_NONE if nobody's counts can be used here */
	bool total_only; /* a flow without a row of its own may be in the rest */
};

/* Zeroed but for `fabric`, a census is ready. */
struct census {
	const struct fabric *fabric;
	int64_t block;
	ARRAY(struct watch) watches; /* by point */
	ARRAY(struct census_flow) flows;
	ARRAY(struct census_row) rows; /* by flow, and those without one last */

	/* Private. */
	struct intern flow_numbers;
	ARRAY(struct census_row) unsorted;
	id_list points;
};

/*
 * Takes stock of the block, without the directions that `withheld` has a bit for, by tap. Where
 * several taps see one point, one that tells flows apart is preferred.
 */
void census_take(struct census *census, const struct block *block, const uint8_t *withheld);
void census_free(struct census *census);

static inline uint32_t census_find_flow(const struct census *census, const struct flow *flow)
{
	return intern_find(&census->flow_numbers, flow, sizeof *flow);
}

static inline const struct census_row *census_rows(const struct census *census,
                                                   const struct census_flow *flow)
{
	return census->rows.at + flow->first_row;
}
