/*
 * The record of each tap, sender and element: when it was last shown to be unsound. Distrust
 * reaches TRUST_HORIZON blocks to either side of that, since real loss can cancel the evidence in
 * any one block. No conviction may lie past the horizon
 * of a block that is asked about.
 */
#pragma once

#include "localizer/analysis/block.h"
#include "localizer/analysis/trouble.h"

#define TRUST_HORIZON 16
#define BOTH_DIRECTIONS (1U << DIRECTION_RX | 1U << DIRECTION_TX)

/* Zeroed, it is clean. */
struct record {
	int64_t distrusted_before; /* a block */
};

/* One that comes while a block is judged, after later ones were screened, shortens nothing. */
static inline void record_convict(struct record *record, int64_t block)
{
	record->distrusted_before = MAX(record->distrusted_before, block + TRUST_HORIZON + 1);
}

static inline bool record_distrusts(const struct record *record, int64_t block)
{
	return block < record->distrusted_before;
}

struct tap_standing {
	struct record counts;
	struct record clock;
	unsigned directions_seen; /* a bit for each in which it has ever seen RoCE */
};

struct sender_standing {
	struct record marking;
	uint64_t captured_blocks[2]; /* by colour: those in which a capture had its packets */
	int64_t next_block;
};

struct standing {
	const struct fabric *fabric;
	struct troubles *troubles;
	struct tap_standing *taps;
	struct record *rewriters; /* by element */
	struct record totals;     /* a sender that cannot be singled out is not marking */

	struct intern sender_numbers;
	ARRAY(struct sender_standing) senders;
};

void standing_init(struct standing *standing, const struct fabric *fabric,
                   struct troubles *troubles);
void standing_free(struct standing *standing);

/* Notes what a block shows of taps and senders before anything is subtracted. */
void standing_observe(struct standing *standing, const struct block *block);

bool standing_distrusts_sender(const struct standing *standing, const struct ip *sender,
                               int64_t block);

/* Whether captures have had its packets in several blocks, all of one colour. */
bool standing_never_flipped(const struct standing *standing, const struct ip *sender);

/* Each of these notes a finding too. */
void standing_blame_sender(struct standing *standing, const struct ip *sender, int64_t block,
                           uint64_t packets);
void standing_blame_host(struct standing *standing, node_id host, int64_t block, uint64_t packets);
void standing_note_taps(struct standing *standing, const tap_id *taps, size_t n,
                        struct finding sighting);

static inline struct finding standing_sighting(enum symptom symptom, int64_t block,
                                               uint64_t packets)
{
	return (struct finding){.first_block = block,
	                        .last_block = block,
	                        .symptom = symptom,
	                        .symptom_packets = packets};
}
