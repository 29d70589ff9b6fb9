/* Writes a pcap file with nanosecond timestamps. */
#pragma once

#include <stdint.h>

#include "lib/base/error.h"

struct capture;

/* A path that ends in .gz is compressed. Frames are cut to `snaplen` bytes. */
struct capture *capture_create(const char *path, uint32_t snaplen, struct error *error);
void capture_add(struct capture *capture, int64_t time_ns, const uint8_t *frame, uint32_t length);

/* Destroys the capture, which may be NULL, and says whether all of it was written. */
bool capture_finish(struct capture *capture, struct error *error);
