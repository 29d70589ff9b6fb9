/*
 * Blocks in, findings out. It does no I/O and reads no clock.
 *
 *	block -> screen (trust.h) -> wait out the horizon -> subtract -> reconcile -> ledger
 *	episode -> infer -> incident -> finding
 */
#pragma once

#include "localizer/analysis/coverage.h"
#include "localizer/analysis/finding.h"

#define ANALYSIS_GAP_MS 30000
#define ANALYSIS_MAX_BALANCES 200000

struct analysis_settings {
	int64_t gap_ms;      /* this long without loss ends an incident */
	size_t max_balances; /* see ledger_create() */
};

struct analysis;

struct analysis *analysis_create(const struct fabric *fabric, struct analysis_settings settings);
void analysis_destroy(struct analysis *analysis);

/* Takes over the block. Blocks come in order. Incidents that have ended are added to `findings`. */
void analysis_add(struct analysis *analysis, struct block *block, finding_list *findings);

/* No block follows: every incident ends. */
void analysis_finish(struct analysis *analysis, finding_list *findings);

const struct coverage *analysis_coverage(const struct analysis *analysis);
