/* One tap at work: its input, its counter, and the frames that are between the two. */
#pragma once

#include "collector/count/counter.h"
#include "collector/input/input.h"

struct station {
	struct input *input;
	struct counter *counter;
	tap_id tap;

	struct batch batch;
	size_t fed;
	int64_t clock_offset_ns; /* Unix less monotonic time, which changes when the clock is set */
};

/* Takes over the input. */
struct station *station_create(const struct fabric *fabric, tap_id tap, struct input *input,
                               size_t max_flows);
void station_destroy(struct station *station);

/* Does one small piece of work, which may yield a report. That is valid until the next step. */
bool station_step(struct station *station, const struct report **report, struct error *error);

/* Reads no further. The steps that follow report the open blocks. */
void station_stop(struct station *station);

/* Whether a live input had nothing when it was last asked. */
bool station_idle(const struct station *station);
bool station_done(const struct station *station);
