/* mark --check: whether this host is ready to be marked. It only reads, and takes a second. */
#pragma once

#include "marker/settings.h"

#define EXIT_NOT_READY 1

/* Prints the checklist and returns the exit status. */
int check_run(const struct mark_settings *settings, const struct fabric *fabric, node_id host);
