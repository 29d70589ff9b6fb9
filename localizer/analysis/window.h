/* Takes reports in any order and gives whole blocks, oldest first. A zeroed window is empty. */
#pragma once

#include "localizer/analysis/block.h"

/* However few blocks that is, a window is full at this many rows. */
#define WINDOW_ROWS_MAX 4000000

struct held_report {
	struct report report;
	uint64_t arrival;
	bool streamed;
};

struct window {
	ARRAY(struct held_report) heap;
	uint64_t arrivals;
	int64_t next; /* earlier blocks have been taken */

	/* Of the reports that came in a stream. Only they fill the window. */
	bool streaming; /* set by the caller: it holds all but the stream's */
	struct intern taps;
	size_t reports;
	size_t rows;
	int64_t newest;
};

/* Takes over the report, unless its block has been taken. */
bool window_add(struct window *window, const struct report *report);

/* Whether it holds more of the stream than `blocks` reports for each tap, or too many rows. */
bool window_full(const struct window *window, size_t blocks);

/* Removes the oldest block, if there is one. The caller frees it. */
bool window_take(struct window *window, struct block *block);

void window_free(struct window *window);
