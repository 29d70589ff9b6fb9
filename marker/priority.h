/*
 * How a port maps DSCPs to priorities. Two colours in different priorities would move half of all
 * RoCE traffic out of its lossless queue, which is the one way in which marking can do harm.
 */
#pragma once

#include <stddef.h>

#include "lib/base/error.h"
#include "marker/nic.h"

struct priority_map {
	/* The port's DCB table has DSCP entries, which for mlx5 also means that it trusts DSCP. */
	bool from_dcb;
	uint8_t of_dscp[DSCP_MAX + 1]; /* where the table is silent, DSCP >> 3 */
};

/* Asks the kernel for the table that `dcb app show dev NETDEV` prints. Needs no privilege. */
void priority_read(const char *netdev, struct priority_map *map);

/* The same from the kernel's answer to DCB_CMD_IEEE_GET, a netlink message. */
void priority_parse(const void *message, size_t size, struct priority_map *map);

/* Fails if the NIC, or a member of its bond, gives the two DSCPs different priorities. */
bool priority_check(const struct nic *nic, const struct marking *marking, struct error *error);
