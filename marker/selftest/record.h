/* What one end saw in a self-test. It crosses the channel, so it holds only uint64_t. */
#pragma once

#include "marker/selftest/endpoint.h"

/* Throughput is compared in this many pairs of short bursts, one of each colour. */
#define RECORD_RACES 20

enum trial_kind {
	TRIAL_UNMARKED, /* before the back end is opened */
	TRIAL_COLOUR_0,
	TRIAL_COLOUR_1,
	TRIAL_FLIPPING,
	TRIAL_RACE,
	TRIAL_LOOPBACK, /* to the same NIC */
	TRIAL_KINDS,
};

struct trial_record {
	uint64_t ran;
	struct endpoint_work work;
	uint64_t flips;
	uint64_t packets[2][2]; /* as the back end counted them, by direction and colour */
	uint64_t lost_counts;
};

struct record {
	uint64_t counts[2]; /* by direction: whether the back end counts it */
	struct trial_record trials[TRIAL_KINDS];
	uint64_t bits_per_s[2][RECORD_RACES]; /* by colour */
};

static inline uint64_t record_bits_per_s(uint64_t bytes, uint64_t elapsed_ns)
{
	return (uint64_t)(8e9 * (double)bytes / (double)MAX(1, elapsed_ns));
}

/* Whether the trial ran, and all writes of both ends arrived. */
static inline bool record_delivered(const struct record ends[2], enum trial_kind kind)
{
	return ends[0].trials[kind].ran && ends[0].trials[kind].work.status == 0 &&
	       ends[1].trials[kind].work.status == 0;
}
