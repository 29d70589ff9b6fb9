/*
 * When the marker acts. It does no I/O and is handed the time.
 *
 * Five ticks cut each block into spans. Within a span, all packets of one colour belong to one
 * block and are all in phase or all off phase (see marking.h). Counters that are read at every
 * tick therefore say what a timestamp on every packet would. The one at L/4 takes the previous
 * block's last packets well before the middle, so that the next may be late without confusing them.
 *
 *     flip                              off phase                              flip
 *      |---------------|-------------|----|----|-----------------------------|
 *      nL             0.25         0.45  0.5  0.55                         (n+1)L
 *                                  block n - 1 is final
 */
#pragma once

#include "lib/model/marking.h"

/* Lateness counts against the L/2 that clock error and delay may add up to. It gets half. */
#define SCHEDULE_TOLERANCE_DIVISOR 4

struct instant {
	int64_t unix_ns;
	int64_t monotonic_ns;
};

struct schedule {
	struct marking marking;
	int64_t tick; /* the last one taken, counted from 1970 */
	int64_t clock_offset_ns;
};

/* What to do now. After a delay, one turn stands for all the ticks that have passed. */
struct turn {
	int64_t due_ns;  /* when it should have been taken */
	int64_t span_ns; /* the start of the span that it opens */
	int64_t step_ns; /* how far the clock was set, if that is too far; otherwise 0 */
	bool flip;       /* the span is in another block than the last one was */
	bool at_leisure; /* a long span, with the block's reading done */
};

void schedule_start(struct schedule *schedule, const struct marking *marking, struct instant now);

/* When the next turn is due, in Unix time. */
int64_t schedule_due_ns(const struct schedule *schedule);

/* Takes the next turn, if it is due or the clock has stepped. */
bool schedule_take(struct schedule *schedule, struct instant now, struct turn *turn);

/* Whether a turn whose work ended at this time leaves the blocks around it exact. */
bool schedule_was_kept(const struct schedule *schedule, const struct turn *turn, int64_t done_ns);

/* Whether a reading that was due before the block's middle ran past it, and so mixed two blocks. */
bool schedule_overran_middle(const struct schedule *schedule, const struct turn *turn,
                             int64_t done_ns);
