/* One marker to a port. The lock is the network namespace's, and ends with its process. */
#pragma once

#include "lib/base/error.h"
#include "marker/nic.h"

/* A descriptor that holds the lock until it is closed, or -1. */
int lock_take(const struct nic *nic, struct error *error);
