/* One block's reports, at most one from each tap, in the order of the taps' numbers. */
#pragma once

#include "lib/model/report.h"

struct block {
	int64_t number;
	ARRAY(struct report) reports;
};

static inline void block_free(struct block *block)
{
	array_for_each (report, &block->reports)
		report_free(report);
	array_free(&block->reports);
}
