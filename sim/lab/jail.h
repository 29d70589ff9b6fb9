/*
 * Why the lab has no clean-up code: it lives in process, mount and network namespaces of its own,
 * with a /run of its own. When its first process ends, in whatever way, the kernel ends the
 * others and removes every interface, rule and scratch file.
 */
#pragma once

#include "lib/base/error.h"

/*
 * Forks, and returns true only in the child, which is inside. The parent stays outside and exits
 * as the child does; a signal that ends the parent ends the child.
 */
bool jail_enter(struct error *error);
