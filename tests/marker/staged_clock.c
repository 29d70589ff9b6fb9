/*
 * Takes the place of the C library's clock, since a test must not set the machine's. The file that
 * STAGED_CLOCK names holds the seconds to add to Unix time.
 */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "marker/sysfs.h"

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t id, struct timespec *now)
{
	int status = (int)syscall(SYS_clock_gettime, id, now);
	const char *path = id == CLOCK_REALTIME ? getenv("STAGED_CLOCK") : NULL;
	uint64_t seconds;

	if (path && sysfs_read_number(path, &seconds))
		now->tv_sec += (time_t)seconds;
	return status;
}
