/* An Ethernet frame as an input hands it over. Frames travel in batches. */
#pragma once

#include <stdint.h>

#define FRAME_BATCH_MAX 128

struct frame {
	const uint8_t *data;
	int64_t time_ns;   /* Unix time, not negative */
	uint32_t captured; /* bytes at `data` */
	uint32_t length;   /* bytes on the wire */
};
