/* What libbpf cannot ask: which qdisc and which filters an interface has. */
#pragma once

#include <stdbool.h>

/* Whether its qdisc for filters is clsact, and not the older one that serves ingress alone. */
bool tc_has_clsact(int ifindex);

/* Whether it has a filter in either direction, or the kernel would not say. */
bool tc_has_filters(int ifindex);
