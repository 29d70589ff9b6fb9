/*
 * Counts a batch of packets of one address family into their tallies, in three passes. The first
 * asks memory for each packet's home slot. The second counts those that are at home, without a
 * branch, since which ones are is as good as random. The third searches for the rest.
 */
#pragma once

#include "collector/count/tally.h"
#include "collector/decode/frame.h"

struct lookup {
	struct tally_entry *home;
	struct tally_key key;
	struct tally *tally;
	uint64_t bytes;
};

/* The tally must have room for the packet. */
TALLY_INLINE struct lookup lookup_start(struct tally *tally, bool ipv6, struct tally_key key,
                                        uint32_t bytes)
{
	struct tally_entry *home = tally_home(tally, ipv6, key);

	__builtin_prefetch(home, 1);
	return (struct lookup){home, key, tally, bytes};
}

/* For at most FRAME_BATCH_MAX lookups. */
TALLY_INLINE void lookup_finish(const struct lookup *first, const struct lookup *end, bool ipv6)
{
	const struct lookup *away[FRAME_BATCH_MAX];
	size_t n_away = 0;

	for (const struct lookup *lookup = first; lookup < end; lookup++) {
		struct tally_entry *home = lookup->home;
		bool at_home = tally_holds(home, ipv6, lookup->key);

		home->packets += at_home;
		home->bytes += lookup->bytes * at_home;
		away[n_away] = lookup;
		n_away += !at_home;
	}

	for (size_t i = 0; i < n_away; i++)
		__builtin_prefetch((const uint8_t *)away[i]->home + tally_stride(true), 1);
	for (size_t i = 0; i < n_away; i++) {
		struct tally_entry *entry =
			tally_search(away[i]->tally, ipv6, away[i]->home, away[i]->key);

		entry->packets++;
		entry->bytes += away[i]->bytes;
	}
}
