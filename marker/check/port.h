/* The items of `mark --check` that a port's settings decide. */
#pragma once

#include "marker/backend/backend.h"
#include "marker/check/checklist.h"

/* Device, back end, privileges, trust, priority and MTU. `backend_name` may be NULL: the best. */
void port_check(struct checklist *list, const struct backend_config *config,
                const char *backend_name);

/* The NIC's interface, or one that stands for its bond, which has no DSCP map of its own. */
const char *port_first_netdev(const struct nic *nic);
