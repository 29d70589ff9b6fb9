/* A driver's own statistics, as `ethtool -S` prints them. */
#pragma once

#include "marker/nic.h"

struct ethtool {
	struct netdev_name netdev;
	uint32_t n;
	struct ethtool_gstrings *names;
	struct ethtool_stats *values;
};

/* Reads them all. Start from a zeroed struct with `netdev` set. */
bool ethtool_read(struct ethtool *ethtool);

/* Adds those whose names match a shell pattern to `sum`, and says whether there was one. */
bool ethtool_sum(const struct ethtool *ethtool, const char *pattern, uint64_t *sum);

void ethtool_free(struct ethtool *ethtool);
