#include "localizer/analysis/trust.h"

#include "localizer/analysis/phase.h"

/* Uncoloured packets are counted by arrival, so two points differ by those in flight. */
#define IN_FLIGHT_PACKETS 8

enum stage {
	STAGE_SCREENING, /* distrusted taps take part, so that one which is still wrong stays so */
	STAGE_JUDGING,
	STAGE_PROBING, /* as if every capture saw all that it is said to */
};

struct trust {
	const struct fabric *fabric;
	struct standing standing;
	struct subtractor *subtractor;

	/* The block in hand. */
	const struct block *block;
	uint8_t *withheld; /* by tap: the directions that are left out */
	struct census census;
	struct sheet sheet;
	ARRAY(bool) unmarked;
};

struct trust *trust_create(const struct fabric *fabric, struct troubles *troubles)
{
	struct trust *trust = mem_zeroed(1, sizeof *trust);

	trust->fabric = trust->census.fabric = fabric;
	trust->subtractor = subtractor_create(fabric);
	trust->withheld = mem_zeroed(tap_count(fabric), sizeof *trust->withheld);
	standing_init(&trust->standing, fabric, troubles);
	return trust;
}

void trust_destroy(struct trust *trust)
{
	if (!trust)
		return;
	standing_free(&trust->standing);
	subtractor_destroy(trust->subtractor);
	free(trust->withheld);
	census_free(&trust->census);
	sheet_free(&trust->sheet);
	array_free(&trust->unmarked);
	free(trust);
}

/* Whether the tap is distrusted in a block this far after the one in hand. */
static bool distrusts_tap_in(const struct trust *trust, tap_id tap, int64_t blocks)
{
	const struct tap_standing *standing = &trust->standing.taps[tap];
	int64_t block = trust->block->number + blocks;

	return record_distrusts(&standing->counts, block) ||
	       record_distrusts(&standing->clock, block);
}

static bool distrusts_tap(const struct trust *trust, tap_id tap)
{
	return distrusts_tap_in(trust, tap, 0);
}

/* A capture may be of the wrong interface, or of one direction. Its silence then proves nothing. */
static unsigned silent_directions(const struct trust *trust, const struct report *report)
{
	return report->has_frames
	               ? BOTH_DIRECTIONS & ~trust->standing.taps[report->tap].directions_seen
	               : 0;
}

static void take_census(struct trust *trust, enum stage stage)
{
	array_for_each (report, &trust->block->reports) {
		/* Only a conviction in this very block reaches to the end of its horizon. */
		bool out = distrusts_tap_in(trust, report->tap,
		                            stage == STAGE_SCREENING ? TRUST_HORIZON : 0);
		unsigned silent = stage == STAGE_PROBING ? 0 : silent_directions(trust, report);

		trust->withheld[report->tap] = (uint8_t)(out ? BOTH_DIRECTIONS : silent);
	}
	census_take(&trust->census, trust->block, trust->withheld);
}

static struct subtraction_tally subtract(struct trust *trust, const bool *only, tap_id without,
                                         struct sheet *sheet)
{
	int64_t block = trust->block->number;

	trust->unmarked.n = 0;
	array_for_each (flow, &trust->census.flows)
		array_push(&trust->unmarked,
		           standing_distrusts_sender(&trust->standing, &flow->flow.src, block));

	const struct subtraction_scope scope = {trust->unmarked.at,
	                                        record_distrusts(&trust->standing.totals, block),
	                                        only, without};

	return subtractor_run(trust->subtractor, &trust->census, &scope, sheet);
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
	struct standing *standing = &trust->standing;
	int64_t block = trust->block->number;
	uint64_t packets = balance_surplus(surplus);
	id_list guilty = {0};
	bool bad_clock = false;

	if (!surplus->is_total && standing_never_flipped(standing, &surplus->flow.src)) {
		standing_blame_sender(standing, &surplus->flow.src, block, packets);
		return;
	}

	add_edge_taps(trust, surplus, &guilty);
	id_list_sort(&guilty);
	if (guilty.n > 1)
		try_without_each(trust, surplus->is_total, &guilty);
	prefer_distrusted(trust, &guilty);

	array_for_each (tap, &guilty) {
		bool clock = record_distrusts(&standing->taps[*tap].clock, block);

		record_convict(clock ? &standing->taps[*tap].clock : &standing->taps[*tap].counts,
		               block);
		bad_clock |= clock;
		packets = MAX(packets, surplus_at(trust, *tap, surplus->is_total));
	}
	if (!bad_clock) /* that explains it, and has its own finding */
		standing_note_taps(standing, guilty.at, guilty.n,
		                   standing_sighting(SYMPTOM_SURPLUS, block, packets));
	array_free(&guilty);
}

/* A surplus with one tap on both sides needs no trial. Returns whether there was any. */
static bool screen_self_contradictions(struct trust *trust)
{
	id_list taps = {0};
	bool found = false;

	array_for_each (balance, &trust->sheet.balances) {
		taps.n = 0;
		if (balance_surplus(balance) > 0)
			add_edge_taps(trust, balance, &taps);
		/* A flow may yet be left out with its sender, which would mend the totals too. */
		if (taps.n == 1 && !balance->is_total &&
		    !distrusts_tap_in(trust, taps.at[0], TRUST_HORIZON)) {
			screen_surplus(trust, balance);
			found = true;
		}
	}
	array_free(&taps);
	return found;
}

/* Packets that vanish from their colour and turn up on another DSCP were not lost. */

static bool shows_rewrite(const struct balance *balance)
{
	uint64_t in = balance->in.uncoloured;
	uint64_t noise = in > 0 ? IN_FLIGHT_PACKETS + in / 100 : 0;

	return balance_lost(balance) > 0 && balance->out.uncoloured > in + noise &&
	       2 * (balance->out.uncoloured - in) >= balance_lost(balance);
}

static bool holds_rewriter(const struct trust *trust, const struct sheet *sheet,
                           const struct balance *balance, int64_t block)
{
	slice_for_each (member, &sheet->members, balance->members)
		if (record_distrusts(&trust->standing.rewriters[member->element], block))
			return true;
	return false;
}

static void screen_rewrites(struct trust *trust)
{
	int64_t block = trust->block->number;

	array_for_each (balance, &trust->sheet.balances) {
		if (!shows_rewrite(balance) ||
		    (balance->is_total &&
		     holds_rewriter(trust, &trust->sheet, balance, block + TRUST_HORIZON)))
			continue;

		struct finding finding =
			standing_sighting(SYMPTOM_REWRITE, block, balance_lost(balance));

		slice_for_each (member, &trust->sheet.members, balance->members) {
			finding_add_suspect(&finding, trust->fabric, member->element);
			record_convict(&trust->standing.rewriters[member->element], block);
		}
		troubles_note(trust->standing.troubles, &finding);
	}
}

void trust_screen(struct trust *trust, const struct block *block)
{
	trust->block = block;
	standing_observe(&trust->standing, block);
	take_census(trust, STAGE_SCREENING);
	if (phase_screen(&trust->standing, &trust->census))
		take_census(trust, STAGE_SCREENING);

	/* Each round leaves out one more tap or sender, so it ends. */
	for (;;) {
		subtract(trust, NULL, ID_NONE, &trust->sheet);

		const struct balance *surplus = first_surplus(&trust->sheet);

		if (!surplus)
			break;
		if (!screen_self_contradictions(trust))
			screen_surplus(trust, surplus);
		take_census(trust, STAGE_SCREENING);
	}
	screen_rewrites(trust);
}

/* Judging. */

static void note_silence_at(struct trust *trust, const bool *silent, struct slice edge,
                            uint64_t packets)
{
	id_list taps = {0};

	slice_for_each (point, &trust->sheet.points, edge) {
		tap_id tap = trust->census.watches.at[*point].tap;

		if (silent[tap] &&
		    !(trust->standing.taps[tap].directions_seen >> point_direction(*point) & 1))
			id_list_add(&taps, tap);
	}
	array_for_each (tap, &taps)
		standing_note_taps(
			&trust->standing, tap, 1,
			standing_sighting(SYMPTOM_SILENCE, trust->block->number, packets));
	array_free(&taps);
}

/* A silent capture is left out quietly, unless packets were bound to pass it. */
static void probe_silence(struct trust *trust)
{
	bool *silent = NULL;

	array_for_each (report, &trust->block->reports) {
		if (silent_directions(trust, report)) {
			silent = silent ? silent
			                : mem_zeroed(tap_count(trust->fabric), sizeof *silent);
			silent[report->tap] = true;
		}
	}
	if (!silent)
		return;

	take_census(trust, STAGE_PROBING);
	subtract(trust, NULL, ID_NONE, &trust->sheet);
	array_for_each (balance, &trust->sheet.balances)
		if (!balance->is_total && balance->out.packets == 0)
			note_silence_at(trust, silent, balance->exits, balance->in.packets);
	free(silent);
}

/* Blames senders whose packets went missing only because they have no blocks. */
static bool blame_unflipped(struct trust *trust, const struct sheet *sheet)
{
	bool found = false;

	array_for_each (balance, &sheet->balances) {
		if (balance->is_total || balance_lost(balance) == 0 ||
		    !standing_never_flipped(&trust->standing, &balance->flow.src))
			continue;
		standing_blame_sender(&trust->standing, &balance->flow.src, balance->first_block,
		                      balance_lost(balance));
		found = true;
	}
	return found;
}

struct subtraction_tally trust_subtract(struct trust *trust, const struct block *block,
                                        struct sheet *sheet)
{
	struct subtraction_tally tally;

	trust->block = block;
	probe_silence(trust);
	take_census(trust, STAGE_JUDGING);
	do
		tally = subtract(trust, NULL, ID_NONE, sheet);
	while (blame_unflipped(trust, sheet));

	array_for_each (balance, &sheet->balances)
		if (balance_lost(balance) > 0 &&
		    holds_rewriter(trust, sheet, balance, block->number))
			balance_strike(balance);
	return tally;
}
