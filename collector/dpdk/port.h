/* Frames from a DPDK port: one receive queue, polled by the calling thread. It sends nothing. */
#pragma once

#include "collector/input/input.h"
#include "lib/base/options.h"

/*
 * Starts DPDK with this one device: a PCI address or a virtual device, each with any arguments
 * after commas. Frames are stamped when they are polled, so a batch that follows a pause longer
 * than `max_pause_ns` is marked mistimed. A process opens one port, once.
 */
struct input *port_open(const char *device, const string_list *eal_options, int64_t max_pause_ns,
                        struct error *error);
