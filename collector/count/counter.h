/*
 * The counting core: one tap's frames in, its reports out. It does no I/O and reads no clock, so
 * files, interfaces and DPDK ports all drive the same code. One thread uses a counter.
 *
 *	while (there are frames)
 *		if (counter_due(counter))
 *			emit(counter_take(counter));
 *		else
 *			frames += counter_feed(counter, frames, n);
 *
 * Reports come in the order of their blocks, one for each block, with or without traffic. The
 * exception is a frame for a block already reported: that report is withdrawn by a second one
 * which sees nothing.
 */
#pragma once

#include "collector/decode/frame.h"
#include "lib/model/report.h"

/*
 * After a silence of this many blocks, the watch is taken to have ended and begun again. The first
 * frame after it is not counted, since a lone one is more likely to have a wild timestamp.
 */
#define COUNTER_SILENCE_MAX 1000

struct counter_settings {
	int64_t patience_ns; /* how far out of order frames may come */
	size_t max_flows;    /* in a block; past that, the block is incomplete */
};

struct counter;

struct counter *counter_create(const struct fabric *fabric, tap_id tap,
                               struct counter_settings settings);
void counter_destroy(struct counter *counter);

/* Takes frames until a report falls due, and returns how many. */
size_t counter_feed(struct counter *counter, const struct frame *frames, size_t n);

/* Every frame up to this time has been fed. Call it again after taking the reports that fell due.
 */
void counter_advance(struct counter *counter, int64_t time_ns);

/* Frames up to this time may have been missed, and `dropped` of them are known to be. */
void counter_blind(struct counter *counter, int64_t time_ns, uint64_t dropped);

/* The watch is over: all open blocks fall due. */
void counter_end(struct counter *counter);

bool counter_due(const struct counter *counter);

/* The report that is due, valid until the next call; NULL if it would have said nothing. */
const struct report *counter_take(struct counter *counter);

/* The oldest block that is still to be reported; INT64_MIN while not watching. */
int64_t counter_next_block(const struct counter *counter);
