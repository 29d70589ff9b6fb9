#include "localizer/analysis/subtract.h"

#include "localizer/analysis/router.h"
#include "localizer/analysis/survey.h"

struct subtractor {
	const struct fabric *fabric;
	struct router *router;
	struct survey *survey;

	/* The run in progress. */
	const struct census *census;
	const struct subtraction_scope *scope;
	struct sheet *sheet;
	struct subtraction_tally tally;
	uint64_t foreign_bound; /* no more packets than this have no path in the fabric file */
};

struct subtractor *subtractor_create(const struct fabric *fabric)
{
	struct subtractor *subtractor = mem_zeroed(1, sizeof *subtractor);

	subtractor->fabric = fabric;
	subtractor->router = router_create(fabric);
	subtractor->survey = survey_create(fabric);
	return subtractor;
}

void subtractor_destroy(struct subtractor *subtractor)
{
	if (!subtractor)
		return;
	router_destroy(subtractor->router);
	survey_destroy(subtractor->survey);
	free(subtractor);
}

static tap_id total_tap(const struct subtractor *subtractor, point_id point)
{
	tap_id tap = subtractor->census->watches.at[point].tap;

	return tap == subtractor->scope->without ? ID_NONE : tap;
}

/* The tap that knows a flow's count here even if it has no row for it: the count is then 0. */
static tap_id flow_tap(const struct subtractor *subtractor, point_id point)
{
	return subtractor->census->watches.at[point].total_only ? ID_NONE
	                                                        : total_tap(subtractor, point);
}

static void set_row_tap(struct subtractor *subtractor, const struct census_row *row, tap_id tap)
{
	for (uint32_t i = 0; i < row->row->n_points; i++)
		if (total_tap(subtractor, row->points[i]) == row->tap)
			survey_set_tap(subtractor->survey, row->points[i], tap);
}

static bool is_counted(const struct subtractor *subtractor, const struct census_row *row)
{
	return row->kind == ROW_COUNTED && row->tap != subtractor->scope->without;
}

/* False if a count lies outside the survey. */
static bool add_flow_rows(struct subtractor *subtractor, const struct census_flow *flow)
{
	const struct census_row *rows = census_rows(subtractor->census, flow);

	for (uint32_t i = 0; i < flow->n_rows; i++) {
		if (rows[i].kind == ROW_UNCOLOURED)
			survey_add_row(subtractor->survey, &rows[i]);
		if (!is_counted(subtractor, &rows[i]))
			continue;
		if (!survey_add_row(subtractor->survey, &rows[i]))
			return false;
		set_row_tap(subtractor, &rows[i], rows[i].tap);
	}
	for (uint32_t i = 0; i < flow->n_rows; i++)
		if (rows[i].kind == ROW_UNOBSERVED)
			set_row_tap(subtractor, &rows[i], ID_NONE);
	return true;
}

static bool survey_route(struct subtractor *subtractor, const struct census_flow *flow,
                         const waypoint_list *route)
{
	survey_begin(subtractor->survey, false);
	array_for_each (waypoint, route)
		survey_add_point(subtractor->survey, waypoint->point, waypoint->to_go,
		                 flow_tap(subtractor, waypoint->point));
	return route->n > 0 && add_flow_rows(subtractor, flow);
}

/* Wherever a flow is going, what enters a cable has to leave it. */
static void survey_links(struct subtractor *subtractor, const struct census_flow *flow)
{
	const struct census_row *rows = census_rows(subtractor->census, flow);

	survey_begin(subtractor->survey, true);
	for (uint32_t i = 0; i < flow->n_rows; i++) {
		for (uint32_t j = 0; j < rows[i].row->n_points; j++) {
			point_id near = rows[i].points[j];
			port_id peer = subtractor->fabric->ports.at[point_port(near)].peer;
			point_id far = point_at(peer, !point_direction(near));

			survey_add_point(subtractor->survey, near, 0, flow_tap(subtractor, near));
			if (peer != ID_NONE)
				survey_add_point(subtractor->survey, far, 0,
				                 flow_tap(subtractor, far));
		}
	}
	add_flow_rows(subtractor, flow);
}

/* A flow has at least as many packets as its largest row, and at most as many as all of them. */
static uint64_t largest_count(const struct census *census, const struct census_flow *flow,
                              uint64_t *sum)
{
	const struct census_row *rows = census_rows(census, flow);
	uint64_t largest = 0;

	for (uint32_t i = 0; i < flow->n_rows; i++) {
		uint64_t packets = rows[i].kind == ROW_COUNTED ? rows[i].row->packets : 0;

		largest = MAX(largest, packets);
		*sum += packets;
	}
	return largest;
}

static void subtract_flow(struct subtractor *subtractor, uint32_t number)
{
	const struct census *census = subtractor->census;
	const struct census_flow *flow = &census->flows.at[number];
	const struct subtraction_scope *scope = subtractor->scope;
	const waypoint_list *route = router_find(subtractor->router, &flow->flow);
	struct subtraction_tally *tally = &subtractor->tally;
	uint64_t sum = 0;
	uint64_t packets = largest_count(census, flow, &sum);

	if (route->n == 0 && packets > 0) {
		subtractor->foreign_bound += sum;
		tally->foreign_packets += packets;
		tally->foreign_example = flow->flow;
	}
	if (packets == 0 || scope->unmarked[number] || (scope->only && !scope->only[number]))
		return;

	if (!survey_route(subtractor, flow, route)) {
		tally->stray_packets += route->n > 0 ? packets : 0;
		survey_links(subtractor, flow);
	}
	tally->packets += survey_finish(subtractor->survey,
	                                &(struct balance){census->block, census->block, flow->flow},
	                                subtractor->sheet);
}

/* An unmarked flow has no blocks, so each total that it may be part of is inexact. */
static void leave_out_unmarked(struct subtractor *subtractor)
{
	const struct census *census = subtractor->census;

	for (uint32_t number = 0; number < census->flows.n; number++) {
		if (!subtractor->scope->unmarked[number])
			continue;

		const waypoint_list *route =
			router_find(subtractor->router, &census->flows.at[number].flow);

		array_for_each (waypoint, route)
			survey_set_tap(subtractor->survey, waypoint->point, ID_NONE);
	}
}

/* Packets without a path may enter or leave at any switch, which can hide or feign that many. */
static void allow_for_foreign(const struct subtractor *subtractor)
{
	struct sheet *sheet = subtractor->sheet;

	array_for_each (balance, &sheet->balances) {
		bool has_switch = false;

		slice_for_each (member, &sheet->members, balance->members)
			has_switch |= !element_is_link(subtractor->fabric, member->element);
		if (!balance->is_total || !has_switch ||
		    balance_surplus(balance) > subtractor->foreign_bound)
			continue;
		if (balance_missing(balance) > subtractor->foreign_bound)
			balance->excused = subtractor->foreign_bound;
		else
			balance_strike(balance);
	}
}

static void subtract_totals(struct subtractor *subtractor)
{
	const struct census *census = subtractor->census;

	survey_begin(subtractor->survey, false);
	for (point_id point = 0; point < census->watches.n; point++)
		survey_add_point(subtractor->survey, point, 0,
		                 (subtractor->scope->totals_unmarked ? flow_tap : total_tap)(
					 subtractor, point));
	leave_out_unmarked(subtractor);

	array_for_each (row, &census->rows) {
		bool inexact = row->flow != ID_NONE && subtractor->scope->unmarked[row->flow];

		if (row->kind == ROW_UNOBSERVED || (row->kind == ROW_COUNTED && inexact))
			set_row_tap(subtractor, row, ID_NONE);
		else if (row->tap != subtractor->scope->without)
			survey_add_row(subtractor->survey, row);
	}

	uint64_t packets =
		survey_finish(subtractor->survey,
	                      &(struct balance){census->block, census->block, .is_total = true},
	                      subtractor->sheet);

	if (subtractor->foreign_bound > 0)
		allow_for_foreign(subtractor);
	subtractor->tally.packets = MAX(subtractor->tally.packets, packets);
}

struct subtraction_tally subtractor_run(struct subtractor *subtractor, const struct census *census,
                                        const struct subtraction_scope *scope, struct sheet *sheet)
{
	subtractor->census = census;
	subtractor->scope = scope;
	subtractor->sheet = sheet;
	subtractor->foreign_bound = 0;
	subtractor->tally = (struct subtraction_tally){0};

	sheet_clear(sheet);
	for (uint32_t number = 0; number < census->flows.n; number++)
		subtract_flow(subtractor, number);
	subtract_totals(subtractor);
	return subtractor->tally;
}
