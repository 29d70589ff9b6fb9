#include "localizer/analysis/phase.h"

struct vote {
	id_list taps;
	id_list off_phase_taps;
	uint64_t packets;
};

static void take_vote(const struct census *census, const struct census_flow *flow,
                      struct vote *vote)
{
	const struct census_row *rows = census_rows(census, flow);

	vote->taps.n = vote->off_phase_taps.n = vote->packets = 0;
	for (uint32_t i = 0; i < flow->n_rows; i++) {
		if (rows[i].kind != ROW_COUNTED)
			continue;
		id_list_add(&vote->taps, rows[i].tap);
		if (rows[i].row->off_phase > 0)
			id_list_add(&vote->off_phase_taps, rows[i].tap);
		vote->packets = MAX(vote->packets, rows[i].row->off_phase);
	}
}

typedef void judgement(struct standing *standing, const struct ip *sender, int64_t block,
                       const struct vote *vote);

static void judge_sender(struct standing *standing, const struct ip *sender, int64_t block,
                         const struct vote *vote)
{
	if ((vote->taps.n > 1 && 2 * vote->off_phase_taps.n > vote->taps.n) ||
	    standing_never_flipped(standing, sender))
		standing_blame_sender(standing, sender, block, vote->packets);
}

static void judge_clocks(struct standing *standing, const struct ip *sender, int64_t block,
                         const struct vote *vote)
{
	if (vote->taps.n == 1 || standing_distrusts_sender(standing, sender, block))
		return;
	array_for_each (tap, &vote->off_phase_taps) {
		record_convict(&standing->taps[*tap].clock, block);
		standing_note_taps(standing, tap, 1,
		                   standing_sighting(SYMPTOM_TAP_OFF_PHASE, block, vote->packets));
	}
}

/* With no second opinion it is the sender, unless the one tap's clock is known to be off. */
static void judge_lone_tap(struct standing *standing, const struct ip *sender, int64_t block,
                           const struct vote *vote)
{
	if (vote->taps.n == 1 && !standing_never_flipped(standing, sender) &&
	    !record_distrusts(&standing->taps[vote->taps.at[0]].clock, block))
		standing_blame_sender(standing, sender, block, vote->packets);
}

/* A total does not say whose packets they were, unless it is of a host's own. */
static void judge_total(struct standing *standing, const struct census_row *row, int64_t block)
{
	const struct fabric *fabric = standing->fabric;
	port_id port = point_port(row->points[0]);

	record_convict(&standing->totals, block);
	if (point_direction(row->points[0]) == DIRECTION_TX &&
	    fabric_port_node(fabric, port)->is_host)
		standing_blame_host(standing, fabric->ports.at[port].node, block,
		                    row->row->off_phase);
}

bool phase_screen(struct standing *standing, const struct census *census)
{
	/* In this order: an unmarked flow says nothing of a clock, nor a bad clock of a sender. */
	static judgement *const judgements[] = {judge_sender, judge_clocks, judge_lone_tap};
	struct vote vote = {0};
	id_list off_phase = {0};

	array_for_each (row, &census->rows) {
		if (row->kind != ROW_COUNTED || row->row->off_phase == 0)
			continue;
		if (row->flow == ID_NONE)
			judge_total(standing, row, census->block);
		else
			array_push(&off_phase, row->flow);
	}
	id_list_sort(&off_phase);

	for (size_t i = 0; i < LENGTH_OF(judgements); i++) {
		array_for_each (number, &off_phase) {
			const struct census_flow *flow = &census->flows.at[*number];

			take_vote(census, flow, &vote);
			judgements[i](standing, &flow->flow.src, census->block, &vote);
		}
	}

	bool any = off_phase.n > 0;

	array_free(&off_phase);
	array_free(&vote.taps);
	array_free(&vote.off_phase_taps);
	return any;
}
