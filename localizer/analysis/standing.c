#include "localizer/analysis/standing.h"

#define NEVER_FLIPPED_BLOCKS 3

void standing_init(struct standing *standing, const struct fabric *fabric,
                   struct troubles *troubles)
{
	*standing = (struct standing){
		.fabric = fabric,
		.troubles = troubles,
		.taps = mem_zeroed(tap_count(fabric), sizeof *standing->taps),
		.rewriters = mem_zeroed(fabric_element_count(fabric), sizeof *standing->rewriters),
	};
}

void standing_free(struct standing *standing)
{
	free(standing->taps);
	free(standing->rewriters);
	intern_free(&standing->sender_numbers);
	array_free(&standing->senders);
}

static struct sender_standing *add_sender(struct standing *standing, const struct ip *address)
{
	uint32_t number = intern_add(&standing->sender_numbers, address, sizeof *address);

	if (number == standing->senders.n)
		array_push(&standing->senders, (struct sender_standing){0});
	return &standing->senders.at[number];
}

static const struct sender_standing *find_sender(const struct standing *standing,
                                                 const struct ip *address)
{
	static const struct sender_standing unknown;
	uint32_t number = intern_find(&standing->sender_numbers, address, sizeof *address);

	return number == ID_NONE ? &unknown : &standing->senders.at[number];
}

static unsigned directions_of(const struct report *report, const report_rows *rows)
{
	unsigned directions = 0;

	array_for_each (row, rows)
		directions |= 1U << point_direction(*report_row_points(report, row));
	return directions;
}

static void observe_senders(struct standing *standing, const struct report *report)
{
	array_for_each (row, &report->counts) {
		struct sender_standing *sender = add_sender(standing, &row->flow.src);

		sender->captured_blocks[marking_colour(report->block)] +=
			report->block >= sender->next_block;
		sender->next_block = report->block + 1;
	}
}

void standing_observe(struct standing *standing, const struct block *block)
{
	array_for_each (report, &block->reports) {
		standing->taps[report->tap].directions_seen |=
			directions_of(report, &report->counts) |
			directions_of(report, &report->uncoloured);
		if (report->has_frames)
			observe_senders(standing, report);
		if (report->dropped > 0)
			standing_note_taps(
				standing, &report->tap, 1,
				standing_sighting(SYMPTOM_DROPS, block->number, report->dropped));
	}
}

bool standing_distrusts_sender(const struct standing *standing, const struct ip *sender,
                               int64_t block)
{
	return record_distrusts(&find_sender(standing, sender)->marking, block);
}

bool standing_never_flipped(const struct standing *standing, const struct ip *sender)
{
	const uint64_t *blocks = find_sender(standing, sender)->captured_blocks;

	return MIN(blocks[0], blocks[1]) == 0 && MAX(blocks[0], blocks[1]) >= NEVER_FLIPPED_BLOCKS;
}

void standing_blame_host(struct standing *standing, node_id host, int64_t block, uint64_t packets)
{
	struct finding finding = standing_sighting(SYMPTOM_SENDER_OFF_PHASE, block, packets);

	finding_add_suspect(&finding, standing->fabric, element_of_node(standing->fabric, host));
	troubles_note(standing->troubles, &finding);
}

void standing_blame_sender(struct standing *standing, const struct ip *sender, int64_t block,
                           uint64_t packets)
{
	const id_list *ports = fabric_find_ip(standing->fabric, sender);
	struct finding finding = standing_sighting(SYMPTOM_SENDER_OFF_PHASE, block, packets);

	record_convict(&add_sender(standing, sender)->marking, block);
	if (ports) {
		standing_blame_host(standing, standing->fabric->ports.at[ports->at[0]].node, block,
		                    packets);
	} else {
		array_push(&finding.suspects, mem_string(ip_text(sender).s));
		troubles_note(standing->troubles, &finding);
	}
}

void standing_note_taps(struct standing *standing, const tap_id *taps, size_t n,
                        struct finding sighting)
{
	for (size_t i = 0; i < n; i++)
		array_push(&sighting.suspects, mem_string(tap_name(standing->fabric, taps[i])));
	troubles_note(standing->troubles, &sighting);
}
