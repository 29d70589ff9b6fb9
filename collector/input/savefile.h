/*
 * Frames from a pcap file or pipe: micro- or nanoseconds, either byte order, gzip or not. Frames
 * are handed over in place, where libpcap would copy each and make two calls to stdio for it.
 */
#pragma once

#include "collector/input/input.h"

/* `path` must outlive the input. */
struct input *savefile_open(const char *path, struct error *error);
