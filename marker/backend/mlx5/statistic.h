/*
 * The kernel's optional counters, which `rdma statistic mode` lists. Each is a steering rule ahead
 * of the marker's, and takes the packets that it counts. With cc_rx_ce_pkts on, every packet that
 * met congestion would seem lost on the last cable.
 */
#pragma once

#include "lib/base/error.h"
#include "marker/nic.h"

/*
 * Fails if such a counter is on in a direction that is `counted`. A kernel that does not answer
 * has no optional counters. `device_index` is ibv_get_device_index()'s.
 */
bool statistic_check(const struct nic *nic, int device_index, const bool counted[2],
                     struct error *error);
