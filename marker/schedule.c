#include "marker/schedule.h"

#include <stdlib.h>

enum phase {
	PHASE_FLIP,
	PHASE_QUARTER,
	PHASE_BAND_START,
	PHASE_MIDDLE,
	PHASE_BAND_END,
	PHASES,
};

static int64_t tick_time_ns(const struct marking *marking, int64_t tick)
{
	int64_t interval_ns = marking_interval_ns(marking);
	int64_t band_ns = marking_band_ns(marking);
	const int64_t offset_ns[PHASES] = {
		[PHASE_FLIP] = 0,
		[PHASE_QUARTER] = interval_ns / SCHEDULE_TOLERANCE_DIVISOR,
		[PHASE_BAND_START] = interval_ns / 2 - band_ns,
		[PHASE_MIDDLE] = interval_ns / 2,
		[PHASE_BAND_END] = interval_ns / 2 + band_ns,
	};

	return tick / PHASES * interval_ns + offset_ns[tick % PHASES];
}

/* The last tick up to this time. */
static int64_t tick_at(const struct marking *marking, int64_t time_ns)
{
	int64_t tick = marking_block_at(marking, time_ns) * PHASES;

	while (tick_time_ns(marking, tick + 1) <= time_ns)
		tick++;
	return tick;
}

static int64_t tolerance_ns(const struct schedule *schedule)
{
	return marking_interval_ns(&schedule->marking) / SCHEDULE_TOLERANCE_DIVISOR;
}

void schedule_start(struct schedule *schedule, const struct marking *marking, struct instant now)
{
	*schedule = (struct schedule){
		.marking = *marking,
		.tick = tick_at(marking, now.unix_ns),
		.clock_offset_ns = now.unix_ns - now.monotonic_ns,
	};
}

int64_t schedule_due_ns(const struct schedule *schedule)
{
	return tick_time_ns(&schedule->marking, schedule->tick + 1);
}

bool schedule_take(struct schedule *schedule, struct instant now, struct turn *turn)
{
	int64_t tick = tick_at(&schedule->marking, now.unix_ns);
	/* Slewing moves both clocks alike, so their difference changes only by a step. */
	int64_t step_ns = now.unix_ns - now.monotonic_ns - schedule->clock_offset_ns;
	bool stepped = llabs(step_ns) > tolerance_ns(schedule);

	if (tick <= schedule->tick && !stepped)
		return false;

	*turn = (struct turn){
		.due_ns = schedule_due_ns(schedule),
		.span_ns = tick_time_ns(&schedule->marking, tick),
		.step_ns = stepped ? step_ns : 0,
		.flip = tick / PHASES != schedule->tick / PHASES,
		.at_leisure = tick % PHASES == PHASE_BAND_END,
	};
	schedule->tick = tick;
	schedule->clock_offset_ns += step_ns;
	return true;
}

bool schedule_was_kept(const struct schedule *schedule, const struct turn *turn, int64_t done_ns)
{
	return turn->step_ns == 0 && done_ns - turn->due_ns <= tolerance_ns(schedule);
}

bool schedule_overran_middle(const struct schedule *schedule, const struct turn *turn,
                             int64_t done_ns)
{
	int64_t block = marking_block_at(&schedule->marking, turn->due_ns);
	int64_t middle_ns = tick_time_ns(&schedule->marking, block * PHASES + PHASE_MIDDLE);

	return turn->due_ns < middle_ns && done_ns >= middle_ns;
}
