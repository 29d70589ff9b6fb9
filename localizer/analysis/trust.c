#include "localizer/analysis/trust.h"

#define NEVER (INT64_MIN / 2)

struct standing {
	int64_t convicted_block; /* the latest */
	bool bad_clock;
	bool has_counted;
};

struct trust {
	const struct fabric *fabric;
	struct subtractor *subtractor;
	struct troubles *troubles;

	struct standing *taps;
	struct intern senders;
	ARRAY(int64_t) sender_convicted_block;

	/* The block in hand. */
	const struct block *block;
	struct census census;
	struct sheet sheet;
	id_list left_out;
	ARRAY(bool) unmarked;
};

struct trust *trust_create(const struct fabric *fabric, struct subtractor *subtractor,
                           struct troubles *troubles)
{
	struct trust *trust = mem_zeroed(1, sizeof *trust);

	trust->fabric = trust->census.fabric = fabric;
	trust->subtractor = subtractor;
	trust->troubles = troubles;
	trust->taps = mem_zeroed(tap_count(fabric), sizeof *trust->taps);
	for (size_t tap = 0; tap < tap_count(fabric); tap++)
		trust->taps[tap].convicted_block = NEVER;
	return trust;
}

void trust_destroy(struct trust *trust)
{
	if (!trust)
		return;
	free(trust->taps);
	intern_free(&trust->senders);
	array_free(&trust->sender_convicted_block);
	census_free(&trust->census);
	sheet_free(&trust->sheet);
	array_free(&trust->left_out);
	array_free(&trust->unmarked);
	free(trust);
}

/* Standing. */

static bool is_recent(const struct trust *trust, int64_t convicted_block)
{
	return convicted_block >= trust->block->number - TRUST_HORIZON;
}

static bool distrusts_tap(const struct trust *trust, tap_id tap)
{
	return is_recent(trust, trust->taps[tap].convicted_block);
}

static bool has_bad_clock(const struct trust *trust, tap_id tap)
{
	return trust->taps[tap].bad_clock && distrusts_tap(trust, tap);
}

static bool distrusts_sender(const struct trust *trust, const struct ip *sender)
{
	uint32_t number = intern_find(&trust->senders, sender, sizeof *sender);

	return number != ID_NONE && is_recent(trust, trust->sender_convicted_block.at[number]);
}

static struct finding sighting(const struct trust *trust, enum symptom symptom, uint64_t packets)
{
	return (struct finding){.first_block = trust->block->number,
	                        .last_block = trust->block->number,
	                        .symptom = symptom,
	                        .symptom_packets = packets};
}

static void note_taps(struct trust *trust, const tap_id *taps, size_t n, enum symptom symptom,
                      uint64_t packets)
{
	struct finding finding = sighting(trust, symptom, packets);

	for (size_t i = 0; i < n; i++)
		array_push(&finding.suspects, mem_string(tap_name(trust->fabric, taps[i])));
	troubles_note(trust->troubles, &finding);
}

static void convict_tap(struct trust *trust, tap_id tap, bool bad_clock)
{
	struct standing *standing = &trust->taps[tap];

	standing->bad_clock = bad_clock || has_bad_clock(trust, tap);
	standing->convicted_block = trust->block->number;
	array_push(&trust->left_out, tap);
	id_list_sort(&trust->left_out);
}

static void convict_sender(struct trust *trust, const struct ip *sender)
{
	uint32_t number = intern_add(&trust->senders, sender, sizeof *sender);

	if (number == trust->sender_convicted_block.n)
		array_push(&trust->sender_convicted_block, NEVER);
	trust->sender_convicted_block.at[number] = trust->block->number;
}

/*
 * Starts on a block. A capture that has never counted a packet may be of the wrong interface, so
 * its silence proves nothing.
 */
static void take_up(struct trust *trust, const struct block *block, bool without_distrusted)
{
	trust->block = block;
	trust->left_out.n = 0;
	array_for_each (report, &block->reports)
		if ((report->has_frames && !trust->taps[report->tap].has_counted) ||
		    (without_distrusted && distrusts_tap(trust, report->tap)))
			array_push(&trust->left_out, report->tap);
	census_take(&trust->census, block, &trust->left_out);
}

static struct subtraction_tally subtract(struct trust *trust, const bool *only, tap_id without,
                                         struct sheet *sheet)
{
	trust->unmarked.n = 0;
	array_for_each (flow, &trust->census.flows)
		array_push(&trust->unmarked, distrusts_sender(trust, &flow->flow.src));
	return subtractor_run(trust->subtractor, &trust->census,
	                      &(struct subtraction_scope){trust->unmarked.at, only, without},
	                      sheet);
}

struct subtraction_tally trust_subtract(struct trust *trust, const struct block *block,
                                        struct sheet *sheet)
{
	take_up(trust, block, true);
	return subtract(trust, NULL, ID_NONE, sheet);
}

/* Off phase: at most taps, the sender is not marking; at few, their clocks are off. */

struct phase_vote {
	id_list taps;
	id_list off_phase_taps;
	uint64_t packets;
};

static void take_vote(const struct census *census, const struct census_flow *flow,
                      struct phase_vote *vote)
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

static void blame_sender(struct trust *trust, const struct ip *sender, uint64_t packets)
{
	const struct fabric *fabric = trust->fabric;
	const id_list *ports = fabric_find_ip(fabric, sender);
	struct finding finding = sighting(trust, SYMPTOM_SENDER_OFF_PHASE, packets);

	if (ports)
		finding_add_suspect(&finding, fabric,
		                    element_of_node(fabric, fabric->ports.at[ports->at[0]].node));
	else
		array_push(&finding.suspects, mem_string(ip_text(sender).s));
	troubles_note(trust->troubles, &finding);
	convict_sender(trust, sender);
}

static bool screen_phase(struct trust *trust)
{
	struct phase_vote vote = {0};
	size_t left_out = trust->left_out.n;

	/* Senders go first: an unmarked flow says nothing about any clock. */
	array_for_each (flow, &trust->census.flows) {
		take_vote(&trust->census, flow, &vote);
		if (2 * vote.off_phase_taps.n > vote.taps.n && vote.taps.n > 1)
			blame_sender(trust, &flow->flow.src, vote.packets);
	}
	array_for_each (flow, &trust->census.flows) {
		if (distrusts_sender(trust, &flow->flow.src))
			continue;
		take_vote(&trust->census, flow, &vote);
		for (size_t i = 0; i < vote.off_phase_taps.n && vote.taps.n > 1; i++) {
			convict_tap(trust, vote.off_phase_taps.at[i], true);
			note_taps(trust, &vote.off_phase_taps.at[i], 1, SYMPTOM_TAP_OFF_PHASE,
			          vote.packets);
		}
	}
	/* With no second opinion it is the sender, unless the one tap's clock is known to be off.
	 */
	array_for_each (flow, &trust->census.flows) {
		take_vote(&trust->census, flow, &vote);
		if (vote.taps.n == 1 && vote.off_phase_taps.n == 1 &&
		    !has_bad_clock(trust, vote.taps.at[0]))
			blame_sender(trust, &flow->flow.src, vote.packets);
	}
	array_free(&vote.taps);
	array_free(&vote.off_phase_taps);
	return trust->left_out.n > left_out;
}

/* Packets that vanish from their colour and turn up on another DSCP were not lost. */
static bool screen_rewrites(struct trust *trust)
{
	bool found = false;

	array_for_each (balance, &trust->sheet.balances) {
		uint64_t lost = balance_lost(balance);

		if (balance->is_total || lost == 0 || balance->in.uncoloured > 0 ||
		    2 * balance->out.uncoloured < lost)
			continue;

		struct finding finding = sighting(trust, SYMPTOM_REWRITE, balance->out.uncoloured);

		slice_for_each (member, &trust->sheet.members, balance->members)
			finding_add_suspect(&finding, trust->fabric, member->element);
		troubles_note(trust->troubles, &finding);
		convict_sender(trust, &balance->flow.src);
		found = true;
	}
	return found;
}

/* Surplus: a packet that was counted downstream was not lost upstream, so a tap is wrong. */

static const struct balance *first_surplus(const struct sheet *sheet)
{
	array_for_each (balance, &sheet->balances)
		if (balance_surplus(balance) > 0)
			return balance;
	return NULL;
}

static void add_edge_taps(const struct trust *trust, const struct balance *balance, id_list *taps)
{
	slice_for_each (point, &trust->sheet.points, balance->entries)
		id_list_add(taps, trust->census.watches.at[*point].tap);
	slice_for_each (point, &trust->sheet.points, balance->exits)
		id_list_add(taps, trust->census.watches.at[*point].tap);
}

/*
 * Only flows with a surplus are heard. Otherwise a tap at the end of a path would look guilty
 * because leaving it out hides real loss.
 */
static bool *find_witnesses(const struct trust *trust)
{
	const struct census *census = &trust->census;
	bool *witnesses = mem_zeroed(census->flows.n, sizeof *witnesses);

	array_for_each (balance, &trust->sheet.balances)
		if (!balance->is_total && balance_surplus(balance) > 0)
			witnesses[census_find_flow(census, &balance->flow)] = true;
	return witnesses;
}

/* A loss may be real and a surplus never is, so a surplus weighs more. */
static uint64_t count_discrepancies(const struct sheet *sheet, bool in_totals)
{
	uint64_t weight = 0;

	array_for_each (balance, &sheet->balances)
		if (balance->is_total == in_totals)
			weight += balance_surplus(balance) > 0 ? 2 : balance_lost(balance) > 0;
	return weight;
}

/* Keeps the taps whose removal leaves the fewest discrepancies. */
static void try_without_each(struct trust *trust, bool in_totals, id_list *taps)
{
	bool *witnesses = find_witnesses(trust);
	struct sheet trial = {0};
	uint64_t fewest = UINT64_MAX;
	size_t kept = 0;

	array_for_each (tap, taps) {
		subtract(trust, witnesses, *tap, &trial);

		uint64_t left = count_discrepancies(&trial, in_totals);

		if (left < fewest)
			kept = 0;
		fewest = MIN(fewest, left);
		if (left == fewest)
			taps->at[kept++] = *tap;
	}
	taps->n = kept;
	sheet_free(&trial);
	free(witnesses);
}

/* Where the counts cannot choose, a record does. */
static void prefer_distrusted(const struct trust *trust, id_list *taps)
{
	size_t kept = 0;

	array_for_each (tap, taps)
		if (distrusts_tap(trust, *tap))
			taps->at[kept++] = *tap;
	if (kept > 0)
		taps->n = kept;
}

static uint64_t surplus_at(const struct trust *trust, tap_id tap, bool in_totals)
{
	uint64_t packets = 0;
	id_list taps = {0};

	array_for_each (balance, &trust->sheet.balances) {
		if (balance->is_total != in_totals || balance_surplus(balance) == 0)
			continue;
		taps.n = 0;
		add_edge_taps(trust, balance, &taps);
		packets += id_list_has(&taps, tap) ? balance_surplus(balance) : 0;
	}
	array_free(&taps);
	return packets;
}

static void screen_surplus(struct trust *trust, const struct balance *surplus)
{
	id_list guilty = {0};
	bool bad_clock = false;

	add_edge_taps(trust, surplus, &guilty);
	id_list_sort(&guilty);
	if (guilty.n > 1)
		try_without_each(trust, surplus->is_total, &guilty);
	prefer_distrusted(trust, &guilty);

	uint64_t packets = balance_surplus(surplus);

	array_for_each (tap, &guilty) {
		convict_tap(trust, *tap, false);
		bad_clock |= trust->taps[*tap].bad_clock;
		packets = MAX(packets, surplus_at(trust, *tap, surplus->is_total));
	}
	if (!bad_clock) /* that explains it, and has its own finding */
		note_taps(trust, guilty.at, guilty.n, SYMPTOM_SURPLUS, packets);
	array_free(&guilty);
}

void trust_screen(struct trust *trust, const struct block *block)
{
	trust->block = block;
	array_for_each (report, &block->reports) {
		trust->taps[report->tap].has_counted |= report->counts.n > 0;
		if (report->dropped > 0)
			note_taps(trust, &report->tap, 1, SYMPTOM_DROPS, report->dropped);
	}

	/* Distrusted taps take part, so that one which is still wrong stays distrusted. */
	take_up(trust, block, false);
	if (screen_phase(trust))
		census_take(&trust->census, block, &trust->left_out);

	for (;;) {
		subtract(trust, NULL, ID_NONE, &trust->sheet);

		const struct balance *surplus = first_surplus(&trust->sheet);

		if (surplus) {
			screen_surplus(trust, surplus);
			census_take(&trust->census, block, &trust->left_out);
		} else if (!screen_rewrites(trust)) {
			return;
		}
	}
}
