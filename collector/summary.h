/* What a collector tells a person about one input when it has finished. */
#pragma once

#include "collector/station.h"
#include "lib/model/digest.h"

/* On standard output: the time covered, and every frame by its fate. */
void summary_print(const struct fabric *fabric, const struct station *station,
                   const struct digest *digest);

void summary_warn(const struct fabric *fabric, const struct station *station,
                  const struct digest *digest);
