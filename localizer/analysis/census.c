#include "localizer/analysis/census.h"

static bool has_totals(const struct report *report)
{
	array_for_each (row, &report->counts)
		if (!row->has_flow)
			return true;
	return false;
}

static void claim_points(struct census *census, const struct report *report, unsigned withheld)
{
	tap_points(census->fabric, report->tap, &census->points);
	array_for_each (point, &census->points)
		if (census->watches.at[*point].tap == ID_NONE &&
		    !(withheld >> point_direction(*point) & 1) &&
		    (!report->narrowed || id_list_has_sorted(&report->sees, *point)))
			census->watches.at[*point].tap = report->tap;

	/* Where any flow may have passed uncounted, no count is whole. */
	array_for_each (row, &report->unobserved) {
		for (uint32_t i = 0; i < row->n_points && !row->has_flow; i++) {
			struct watch *watch =
				&census->watches.at[report_row_points(report, row)[i]];

			watch->tap = watch->tap == report->tap ? ID_NONE : watch->tap;
		}
	}
}

static uint32_t number_flow(struct census *census, const struct report_row *row)
{
	if (!row->has_flow)
		return ID_NONE;

	uint32_t number = intern_add(&census->flow_numbers, &row->flow, sizeof row->flow);

	if (number == census->flows.n)
		array_push(&census->flows, (struct census_flow){.flow = row->flow});
	census->flows.at[number].n_rows++;
	return number;
}

static void add_row(struct census *census, const struct report *report,
                    const struct report_row *row, enum row_kind kind)
{
	const point_id *points = report_row_points(report, row);
	uint32_t claimed = 0;

	for (uint32_t i = 0; i < row->n_points; i++)
		claimed += census->watches.at[points[i]].tap == report->tap;
	if (claimed == 0 || (kind != ROW_UNOBSERVED && row->packets == 0))
		return;

	/* A NIC turns its own packets round inside, and they never reach the cable. */
	if (row->has_flow && ip_equal(&row->flow.src, &row->flow.dst))
		return;

	/* A group that is partly another tap's does not say what passed the rest of it. */
	if (claimed < row->n_points && kind == ROW_COUNTED)
		kind = ROW_UNOBSERVED;

	for (uint32_t i = 0; i < row->n_points && !row->has_flow && kind != ROW_UNCOLOURED; i++)
		if (census->watches.at[points[i]].tap == report->tap)
			census->watches.at[points[i]].total_only = true;
	array_push(&census->unsorted,
	           (struct census_row){row, points, report->tap, kind, number_flow(census, row)});
}

static void add_rows(struct census *census, const struct report *report)
{
	array_for_each (row, &report->counts)
		add_row(census, report, row, ROW_COUNTED);
	array_for_each (row, &report->uncoloured)
		add_row(census, report, row, ROW_UNCOLOURED);
	array_for_each (row, &report->unobserved)
		add_row(census, report, row, ROW_UNOBSERVED);
}

/* A counting sort. */
static void sort_rows(struct census *census)
{
	uint32_t next = 0;

	array_for_each (flow, &census->flows) {
		flow->first_row = next;
		next += flow->n_rows;
		flow->n_rows = 0;
	}
	array_reserve(&census->rows, census->unsorted.n);
	census->rows.n = census->unsorted.n;

	array_for_each (row, &census->unsorted) {
		struct census_flow *flow =
			row->flow == ID_NONE ? NULL : &census->flows.at[row->flow];

		census->rows.at[flow ? flow->first_row + flow->n_rows++ : next++] = *row;
	}
}

void census_take(struct census *census, const struct block *block, const uint8_t *withheld)
{
	census->block = block->number;
	census->flows.n = census->unsorted.n = 0;
	intern_clear(&census->flow_numbers);

	array_reserve(&census->watches, fabric_point_count(census->fabric));
	census->watches.n = fabric_point_count(census->fabric);
	array_for_each (watch, &census->watches)
		*watch = (struct watch){.tap = ID_NONE};

	for (int totals = 0; totals < 2; totals++) {
		array_for_each (report, &block->reports) {
			if (!report_measures(report) || has_totals(report) != totals)
				continue;
			claim_points(census, report, withheld[report->tap]);
			add_rows(census, report);
		}
	}
	sort_rows(census);
}

void census_free(struct census *census)
{
	array_free(&census->watches);
	array_free(&census->flows);
	array_free(&census->rows);
	array_free(&census->unsorted);
	array_free(&census->points);
	intern_free(&census->flow_numbers);
}
