/*
 * Whether a port's RoCE traffic is on the DSCPs that the marker colours. A software port's packets
 * are sniffed. Hardware RoCE never passes the kernel, so there the NIC's own counters have to do,
 * and they tell priorities apart, not DSCPs.
 */
#pragma once

#include "marker/check/checklist.h"
#include "marker/nic.h"

struct traffic {
	struct error obstacle; /* empty, unless it could not be watched */
	bool by_priority;
	uint64_t markable; /* packets on the two DSCPs, or in their priority */
	uint64_t strays;
	unsigned busiest; /* the DSCP, or priority, with the most strays */
};

/* Watches all NICs for the same second. The caller frees the result, which has one for each. */
struct traffic *traffic_watch(const nic_list *nics, const struct marking *marking);

void traffic_judge(struct checklist *list, const struct traffic *traffic,
                   const struct marking *marking);
