/*
 * Files under /sys. As with libibverbs, the variable SYSFS_PATH names another root, which is how
 * tests stand in for a NIC. Formats give a path below the root, such as "class/net/%s/mtu".
 */
#pragma once

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/base/error.h"

struct sysfs_path {
	char s[PATH_MAX];
};

struct sysfs_path sysfs_path(const char *format, ...) PRINTF_LIKE(1, 2);

bool sysfs_exists(const char *path);

/* Reads a file without its last newline. On failure errno says why. */
bool sysfs_read(const char *path, char *text, size_t size);
bool sysfs_read_number(const char *path, uint64_t *number);
