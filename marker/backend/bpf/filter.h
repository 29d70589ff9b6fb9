/*
 * The programs as tc filters of priority 1, for kernels without tcx links. Filters outlive their
 * process. They also need a clsact qdisc, and the kernel drops what an interface sends in the
 * moment when that is added or deleted.
 */
#pragma once

#include <stdint.h>

#include "lib/base/error.h"

/* Replaces what a killed marker left. Attaches a program to each direction, or to neither. */
bool filter_attach(int ifindex, const int program_fd[2], uint32_t *handle, struct error *error);
bool filter_holds(int ifindex, uint32_t handle);
void filter_detach(int ifindex, uint32_t handle);
