/*
 * Where the programs hang on an interface. They have to run first, since a filter before them
 * could end the search and hide packets, and they leave every other filter as it is.
 *
 * They are tc filters of priority 1. Where that place is taken they are tcx links, which run
 * before all filters but came only with Linux 6.6.
 */
#pragma once

#include "lib/base/error.h"
#include "lib/model/fabric.h"

struct hook {
	int ifindex;
	uint32_t handle; /* of the filters; 0 if there are links */
	int link_fd[2];  /* by direction */
};

/* Removes what a killed marker left, and attaches a program to each direction, or to neither. */
bool hook_attach(struct hook *hook, int ifindex, const int program_fd[2], struct error *error);

/* Whether both are still there: an interface or its qdisc can be deleted at any time. */
bool hook_holds(const struct hook *hook);

void hook_detach(struct hook *hook);
