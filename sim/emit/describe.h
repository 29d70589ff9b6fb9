/* Writes the JSON files that go with simulated captures. */
#pragma once

#include "sim/model/world.h"

/* With `ingress_only`, each switch's tap is listed as seeing only what the switch receives. */
bool describe_fabric(const struct topology *topology, bool ingress_only, const char *path,
                     struct error *error);

/* An object that gives, for each element that dropped packets, how many. */
bool describe_truth(const struct fabric *fabric, const fault_list *faults, const char *path,
                    struct error *error);
