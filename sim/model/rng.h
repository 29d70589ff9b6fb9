/* Seeded random numbers (SplitMix64): one seed gives one run on every machine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct rng {
	uint64_t state;
};

static inline uint64_t rng_next(struct rng *rng)
{
	uint64_t z = rng->state += 0x9e3779b97f4a7c15U;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
	z = (z ^ z >> 27) * 0x94d049bb133111ebU;
	return z ^ z >> 31;
}

/* From 0 to `limit` - 1. */
static inline uint32_t rng_below(struct rng *rng, uint64_t limit)
{
	return (uint32_t)((rng_next(rng) >> 32) * limit >> 32);
}

/* From 0 up to 1. */
static inline double rng_fraction(struct rng *rng)
{
	return (double)(rng_next(rng) >> 11) / (double)(UINT64_C(1) << 53);
}
