/* Turns a verdict into a loss finding: its time, its size, its cause and how grave it is. */
#pragma once

#include "localizer/analysis/infer.h"

/* The caller frees the finding, which no longer needs the episode. */
struct finding incident_describe(const struct fabric *fabric, const struct sheet *episode,
                                 const struct verdict *verdict);
