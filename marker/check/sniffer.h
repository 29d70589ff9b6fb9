/* Counts by DSCP the RoCEv2 packets that pass an interface in either direction, CNPs aside. */
#pragma once

#include <stddef.h>

#include "lib/base/error.h"
#include "lib/model/marking.h"

/* A socket to poll, or -1. It needs CAP_NET_RAW, and leaves the interface as it is. */
int sniffer_open(const char *netdev, struct error *error);

/* Counts a batch of the frames that are waiting. Under load it sees only a sample. */
void sniffer_drain(int fd, uint64_t by_dscp[DSCP_MAX + 1]);
