/* A fault: an element that drops packets in some way for some blocks, and how many it dropped. */
#pragma once

#include "lib/base/error.h"
#include "lib/model/fabric.h"
#include "sim/model/rng.h"

enum fault_kind {
	FAULT_RANDOM,    /* each packet, with probability `rate` */
	FAULT_MTU,       /* every packet larger than an ACK */
	FAULT_DOWN,      /* every packet */
	FAULT_FLAP,      /* every packet, for two blocks in four */
	FAULT_BLACKHOLE, /* every packet to one host: the first that it meets */
	FAULT_KINDS,
};

const char *fault_kind_name(enum fault_kind kind);

struct fault {
	element_id element;
	enum fault_kind kind;
	double rate;
	int64_t first_block; /* counted from the start of the traffic */
	int64_t n_blocks;
	int64_t limit; /* it stops after this many packets; 0 for no limit */

	uint64_t dropped;
	uint32_t victim;
};

/* A random fault in the middle half of the run, at 2%. */
struct fault fault_default(element_id element, int64_t run_blocks);

element_id fault_pick_element(const struct fabric *fabric, struct rng *rng);

/* Reads ELEMENT[,KEY=VALUE]..., where ELEMENT may be "any". */
bool fault_parse(const char *text, const struct fabric *fabric, int64_t run_blocks, struct rng *rng,
                 struct fault *fault, struct error *error);

/* Decides on one packet that enters the fault's element. */
bool fault_drops(struct fault *fault, int64_t block, uint32_t to_host, bool large, struct rng *rng);
