/*
 * Packets and bytes by MAC pair and IP pair: the one table that the packet path touches. It knows
 * nothing of the fabric. An entry holds its key and its counts in one cache line, so that a
 * packet costs one memory access, and tally_slot() lets the caller fetch that line ahead.
 *
 * A table is of one address family. The functions in line take the family again, as a constant,
 * so that the compiler makes a copy for each.
 */
#pragma once

#include <stdbool.h>

#include "lib/base/hash.h"
#include "lib/model/address.h"

#define TALLY_INLINE static inline __attribute__((always_inline))
#define TALLY_MACS_SIZE ((size_t)2 * MAC_SIZE)

struct tally_entry {
	uint64_t bytes;
	uint32_t packets;              /* 0 in an empty slot */
	uint8_t macs[TALLY_MACS_SIZE]; /* as in the frame: destination, source */
	uint8_t addresses[];           /* as in the packet: source, destination */
};

/* Zeroed but for `ipv6`, a table is empty. */
struct tally {
	uint8_t *slots;
	size_t n_slots; /* a power of two */
	size_t n_entries;
	bool ipv6;
};

/* Makes room for `more` new entries, so that adding them allocates nothing. */
void tally_reserve(struct tally *tally, size_t more);
void tally_clear(struct tally *tally);
void tally_free(struct tally *tally);

TALLY_INLINE size_t tally_addresses_size(bool ipv6)
{
	return ipv6 ? 32 : 8;
}

TALLY_INLINE size_t tally_stride(bool ipv6)
{
	return ipv6 ? 64 : 32;
}

TALLY_INLINE struct tally_entry *tally_at(const struct tally *tally, bool ipv6, size_t slot)
{
	return (struct tally_entry *)(void *)(tally->slots + slot * tally_stride(ipv6));
}

TALLY_INLINE uint64_t tally_word(const uint8_t *at)
{
	uint64_t word;

	memcpy(&word, at, sizeof word);
	return word;
}

/* Where the search for this key starts. */
TALLY_INLINE size_t tally_slot(const struct tally *tally, bool ipv6, const uint8_t *macs,
                               const uint8_t *addresses)
{
	uint64_t hash = hash_pair(tally_word(macs), tally_word(macs + 4));

	for (size_t i = 0; i < tally_addresses_size(ipv6); i += sizeof hash)
		hash = hash_pair(hash, tally_word(addresses + i));
	return hash & (tally->n_slots - 1);
}

/* The key's entry, made if need be. The caller then adds at least one packet to it. */
TALLY_INLINE struct tally_entry *tally_entry(struct tally *tally, bool ipv6, size_t slot,
                                             const uint8_t *macs, const uint8_t *addresses)
{
	for (;; slot = (slot + 1) & (tally->n_slots - 1)) {
		struct tally_entry *entry = tally_at(tally, ipv6, slot);

		if (entry->packets == 0) {
			memcpy(entry->macs, macs, TALLY_MACS_SIZE);
			memcpy(entry->addresses, addresses, tally_addresses_size(ipv6));
			tally->n_entries++;
			return entry;
		}
		if (memcmp(entry->addresses, addresses, tally_addresses_size(ipv6)) == 0 &&
		    memcmp(entry->macs, macs, TALLY_MACS_SIZE) == 0)
			return entry;
	}
}

static inline struct flow tally_flow(const struct tally *tally, const struct tally_entry *entry)
{
	struct flow flow;

	if (tally->ipv6)
		memcpy(&flow, entry->addresses, sizeof flow);
	else
		flow = (struct flow){ip_from_v4(entry->addresses),
		                     ip_from_v4(entry->addresses + 4)};
	return flow;
}
