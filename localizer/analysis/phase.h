/*
 * Who is to blame for packets in the middle of the other colour's block? Where most of a flow's
 * taps see them, the sender is not marking. Where few do, their clocks are off.
 */
#pragma once

#include "localizer/analysis/census.h"
#include "localizer/analysis/standing.h"

/* Convicts the senders and the clocks. Returns whether any flow was off phase. */
bool phase_screen(struct standing *standing, const struct census *census);
