/*
 * dyetrace mark --selftest: two hosts run the same steps in lockstep. They write to each other by
 * RDMA while their back ends colour and count, tell each other what they saw, and both print the
 * same verdict.
 */
#pragma once

#include "marker/settings.h"

/* Returns the exit status: 0 if it passed, 1 if it failed, and 2 if it could not tell. */
int selftest_run(const struct mark_settings *settings, const struct fabric *fabric);
