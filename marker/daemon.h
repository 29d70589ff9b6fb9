/* The marker's main loop: the one place where it reads the clock and sleeps. */
#pragma once

#include "marker/settings.h"

/* Marks until a signal or --duration ends it, and leaves every port as it found it. */
bool daemon_run(const struct mark_settings *settings, const struct fabric *fabric, node_id host,
                struct error *error);
