/* The back end for packets that pass the kernel: Soft-RoCE, and any Ethernet interface. */
#pragma once

#include "marker/backend/backend.h"

extern const struct backend_type backend_bpf;
