/*
 * Where the programs hang on an interface. They have to run first, since a filter before them
 * could end the search and hide packets, and they leave every other filter as it is.
 *
 * Since Linux 6.6 they are tcx links, which run before all filters, need no qdisc and end with the
 * process. Before that they are filters; see filter.h.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/model/fabric.h"

struct hook {
	int ifindex;
	uint32_t handle; /* of the filters; 0 if there are links */
	int link_fd[2];  /* by direction */
};

/* Attaches a program to each direction, or to neither. */
bool hook_attach(struct hook *hook, int ifindex, const int program_fd[2], struct error *error);

/* Whether both are still there: an interface or its qdisc can be deleted at any time. */
bool hook_holds(const struct hook *hook);

void hook_detach(const struct hook *hook);
