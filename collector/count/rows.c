#include "collector/count/rows.h"

#include "collector/count/attribution.h"
#include "lib/wire/packet.h"

struct rows {
	const struct fabric *fabric;
	struct attribution *attribution;
	id_list index; /* scratch for merge_repeats() */
};

struct rows *rows_create(const struct fabric *fabric, tap_id tap)
{
	struct rows *rows = mem_zeroed(1, sizeof *rows);

	rows->fabric = fabric;
	rows->attribution = attribution_create(fabric, tap);
	return rows;
}

void rows_destroy(struct rows *rows)
{
	if (!rows)
		return;
	attribution_destroy(rows->attribution);
	array_free(&rows->index);
	free(rows);
}

static void note_unknown(const struct fabric *fabric, struct mac mac, struct report *report)
{
	if (!fabric_knows_mac(fabric, mac))
		report_note_mac(&report->unknown_macs, mac);
}

static void add_entry(struct rows *rows, enum tally_kind kind, const struct tally *tally,
                      const struct tally_entry *entry, struct report *report)
{
	struct flow flow = tally_flow(tally, entry);
	struct mac src;
	struct mac dst;

	memcpy(&src, entry->macs + ETH_SRC, sizeof src);
	memcpy(&dst, entry->macs + ETH_DST, sizeof dst);

	struct placement place = attribution_place(rows->attribution, src, dst, &flow);
	report_rows *list = kind == TALLY_UNCOLOURED ? &report->uncoloured : &report->counts;

	report->frames[kind == TALLY_UNCOLOURED ? FATE_UNCOLOURED : place.fate] += entry->packets;
	if (place.fate != FATE_COUNTED) {
		note_unknown(rows->fabric, src, report);
		note_unknown(rows->fabric, dst, report);
		if (place.fate == FATE_ELSEWHERE || kind == TALLY_UNCOLOURED)
			return;
		list = &report->unobserved;
	}

	bool off_phase = kind == TALLY_OFF_PHASE && place.fate == FATE_COUNTED;

	array_push(list, (struct report_row){
				 .flow = flow,
				 .packets = entry->packets,
				 .bytes = entry->bytes,
				 .off_phase = off_phase ? entry->packets : 0,
				 .first_point = place.first_point,
				 .n_points = place.n_points,
				 .has_flow = true,
				 .has_bytes = true,
			 });
}

static void add_tally(struct rows *rows, enum tally_kind kind, const struct tally *tally,
                      struct report *report)
{
	for (size_t slot = 0, left = tally->n_entries; left > 0 && slot < tally->n_slots; slot++) {
		const struct tally_entry *entry = tally_at(tally, tally->ipv6, slot);

		if (entry->packets > 0) {
			add_entry(rows, kind, tally, entry, report);
			left--;
		}
	}
}

/* One point and flow can come under several MAC pairs, and both in and off phase. */
static void merge_repeats(id_list *index, report_rows *list)
{
	size_t n_slots = 2;
	uint32_t kept = 0;

	while (n_slots < 4 * list->n)
		n_slots *= 2;
	array_reserve(index, n_slots);
	memset(index->at, 0, n_slots * sizeof *index->at);

	array_for_each (row, list) {
		for (size_t i =
		             hash_pair(hash_bytes(&row->flow, sizeof row->flow), row->first_point);
		     ; i++) {
			uint32_t *slot = &index->at[i & (n_slots - 1)];

			if (*slot == 0) {
				list->at[kept++] = *row;
				*slot = kept;
				break;
			}

			struct report_row *first = &list->at[*slot - 1];

			if (first->first_point == row->first_point &&
			    flow_equal(&first->flow, &row->flow)) {
				first->packets += row->packets;
				first->bytes += row->bytes;
				first->off_phase += row->off_phase;
				break;
			}
		}
	}
	list->n = kept;
}

void rows_fill(struct rows *rows, struct tally tallies[TALLY_KINDS][2], struct report *report)
{
	for (enum tally_kind kind = 0; kind < TALLY_KINDS; kind++)
		for (int ipv6 = 0; ipv6 < 2; ipv6++)
			add_tally(rows, kind, &tallies[kind][ipv6], report);

	merge_repeats(&rows->index, &report->counts);
	merge_repeats(&rows->index, &report->uncoloured);
	merge_repeats(&rows->index, &report->unobserved);

	const id_list *points = attribution_points(rows->attribution);

	array_for_each (point, points)
		array_push(&report->points, *point);
}
