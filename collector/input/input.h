/* Where frames come from: a capture file, a live interface or a DPDK port. */
#pragma once

#include <stddef.h>

#include "collector/decode/frame.h"
#include "lib/base/error.h"

/* The frames stay valid until the input's next read. */
struct batch {
	struct frame frames[FRAME_BATCH_MAX];
	size_t n;
	int64_t quiet_until_ns; /* live and empty: nothing from before this time is still to come */
	bool mistimed;          /* these frames may have waited long before they were stamped */
	bool ended;
};

struct input;

struct input_ops {
	/* Fills a batch whose other fields are zero. A live input does not wait. */
	bool (*read)(struct input *input, struct batch *batch, struct error *error);
	/* How many frames the input has lost since the last call. NULL if it cannot lose any. */
	uint64_t (*take_drops)(struct input *input);
	void (*destroy)(struct input *input);
};

/* Each kind of input embeds this as its first member. */
struct input {
	const struct input_ops *ops;
	const char *name;
	bool live;
	int poll_fd; /* readable when there are frames; -1 to spin instead */
	uint64_t done_bytes;
	uint64_t total_bytes; /* 0 if unknown */
};

static inline void input_destroy(struct input *input)
{
	if (input)
		input->ops->destroy(input);
}
