/* What the tc programs and the daemon share. It is compiled for both. */
#pragma once

#include <stdint.h>

#define PROGRAM_RX 0
#define PROGRAM_TX 1
#define PROGRAM_UNCOLOURED 2
#define PROGRAM_COLOURS 3

/* The programs' only global variable, which the daemon maps into its own memory. */
struct program_control {
	/*
	 * A lease, on CLOCK_MONOTONIC, that each flip renews. The programs outlive a marker that
	 * was killed, and must not go on changing packets for it.
	 */
	uint64_t paint_until_ns;
	uint32_t colour;
	uint32_t dscp[2];
	uint64_t uncounted; /* packets that found the flow table full */
};

/* The flow table's key, laid out as struct flow. */
struct program_flow {
	uint32_t src[4];
	uint32_t dst[4];
};

struct program_total {
	uint64_t packets;
	uint64_t bytes;
};

/* Its value. Totals only grow, so reading them cannot race with a packet. */
struct program_totals {
	struct program_total of[2][PROGRAM_COLOURS]; /* by direction and colour */
	uint64_t other_dscp;                         /* of the latest uncoloured packet */
};
