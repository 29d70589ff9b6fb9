/* Frames from a live network interface, through libpcap. It needs CAP_NET_RAW, and sends nothing.
 */
#pragma once

#include "collector/input/input.h"

/* `name` must outlive the input. */
struct input *interface_open(const char *name, int buffer_mb, struct error *error);
