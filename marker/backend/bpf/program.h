/*
 * The memory that the tc programs and the daemon share, so that a flip is one store and a reading
 * takes no system call. This file is compiled for both.
 *
 * Flows take slots in the order in which they appear, and a hash table of buckets finds them again.
 * Nothing is locked. Two CPUs that meet a new flow at once may each take a slot for it, which does
 * no harm, because the daemon adds up by flow.
 */
#pragma once

#include <stdint.h>

#define PROGRAM_RX 0
#define PROGRAM_TX 1
#define PROGRAM_UNCOLOURED 2
#define PROGRAM_COLOURS 3
#define PROGRAM_PROBES_MAX 32

struct program_control {
	/*
	 * A lease, on CLOCK_MONOTONIC, that each flip renews. Filters outlive a marker that was
	 * killed, and must not go on changing packets for it.
	 */
	uint64_t paint_until_ns;
	uint32_t colour;
	uint32_t dscp[2];

	uint32_t n_buckets;   /* where a search may start; PROGRAM_PROBES_MAX more follow */
	uint64_t slots_taken; /* runs on past the last slot */
	uint64_t uncounted;   /* packets that got no slot */
};

/* A slot's number plus one, or 0. The kernel spaces an array's items eight bytes apart. */
typedef uint64_t program_bucket;

struct program_total {
	uint64_t packets;
	uint64_t bytes;
};

struct program_slot {
	uint64_t flow[4]; /* the bytes of a struct flow */
	uint32_t direction;
	uint32_t other_dscp; /* of the latest uncoloured packet */
	/* By colour. They only grow, so reading them cannot lose a packet. */
	struct program_total totals[PROGRAM_COLOURS];
};
