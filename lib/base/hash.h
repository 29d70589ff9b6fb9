/* A fast hash for tables in memory. It is neither cryptographic nor the same on every machine. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Folds two words into one in which every bit depends on all of theirs. */
static inline uint64_t hash_pair(uint64_t a, uint64_t b)
{
	__extension__ typedef unsigned __int128 wide;
	a ^= 0x9e3779b97f4a7c15U;
	b ^= 0xc2b2ae3d27d4eb4fU;
	return a * b ^ (uint64_t)((wide)a * b >> 64);
}

static inline uint64_t hash_bytes(const void *data, size_t size)
{
	const unsigned char *bytes = data;
	uint64_t hash = size;
	uint64_t word;

	for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
		memcpy(&word, bytes, sizeof word);
		hash = hash_pair(hash, word);
	}
	for (word = 0; size > 0; size--)
		word = word << 8 | *bytes++;
	return hash_pair(hash, word);
}
