#include "localizer/analysis/analysis.h"

#include "localizer/analysis/incident.h"
#include "localizer/analysis/ledger.h"
#include "localizer/analysis/reconcile.h"
#include "localizer/analysis/trust.h"

struct analysis {
	const struct fabric *fabric;
	int64_t gap_blocks;

	struct trust *trust;
	struct troubles troubles;
	struct ledger *ledger;
	struct coverage *coverage;

	struct block waiting[TRUST_HORIZON + 1]; /* screened and not yet judged, oldest first */
	size_t n_waiting;
	struct sheet sheet;
};

struct analysis *analysis_create(const struct fabric *fabric, struct analysis_settings settings)
{
	struct analysis *analysis = mem_zeroed(1, sizeof *analysis);

	analysis->fabric = fabric;
	analysis->gap_blocks = settings.gap_ms / fabric->marking.interval_ms;
	analysis->trust = trust_create(fabric, &analysis->troubles);
	analysis->ledger = ledger_create(fabric, analysis->gap_blocks, settings.max_balances);
	analysis->coverage = coverage_create(fabric);
	return analysis;
}

void analysis_destroy(struct analysis *analysis)
{
	if (!analysis)
		return;
	for (size_t i = 0; i < analysis->n_waiting; i++)
		block_free(&analysis->waiting[i]);
	sheet_free(&analysis->sheet);
	coverage_destroy(analysis->coverage);
	ledger_destroy(analysis->ledger);
	troubles_free(&analysis->troubles);
	trust_destroy(analysis->trust);
	free(analysis);
}

static void close_episodes(struct analysis *analysis, int64_t block, finding_list *findings)
{
	while (ledger_take(analysis->ledger, block, &analysis->sheet)) {
		verdict_list verdicts = infer(analysis->fabric, &analysis->sheet);

		array_for_each (verdict, &verdicts)
			array_push(findings,
			           incident_describe(analysis->fabric, &analysis->sheet, verdict));
		verdict_list_free(&verdicts);
	}
}

static void judge(struct analysis *analysis, const struct block *block, finding_list *findings)
{
	close_episodes(analysis, block->number, findings);

	struct subtraction_tally tally = trust_subtract(analysis->trust, block, &analysis->sheet);

	coverage_add(analysis->coverage, block, &analysis->sheet, &tally);
	reconcile(analysis->fabric, &analysis->sheet);
	ledger_post(analysis->ledger, block->number, &analysis->sheet);
}

/* Does all that has to come before `next` is screened. */
static void advance(struct analysis *analysis, int64_t next, finding_list *findings)
{
	struct block *waiting = analysis->waiting;

	while (analysis->n_waiting > 0 && waiting->number < next - TRUST_HORIZON) {
		judge(analysis, waiting, findings);
		block_free(waiting);
		memmove(waiting, waiting + 1, --analysis->n_waiting * sizeof *waiting);
	}
	/* Some trouble shows only when a block is judged. */
	troubles_close(&analysis->troubles, next - 1 - analysis->gap_blocks - TRUST_HORIZON,
	               findings);
}

void analysis_add(struct analysis *analysis, struct block *block, finding_list *findings)
{
	advance(analysis, block->number, findings);
	trust_screen(analysis->trust, block);
	analysis->waiting[analysis->n_waiting++] = *block;
}

void analysis_finish(struct analysis *analysis, finding_list *findings)
{
	advance(analysis, INT64_MAX, findings);
	close_episodes(analysis, INT64_MAX, findings);
}

const struct coverage *analysis_coverage(const struct analysis *analysis)
{
	return analysis->coverage;
}
