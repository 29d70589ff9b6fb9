/*
 * For LD_PRELOAD: makes a plain file named traffic_class behave as OFED's, which takes "106" and
 * then shows "Global tclass=106". Every value is also appended to ./fake-classes.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static void save(const char *path, const char *mode, const char *prefix, long value)
{
	FILE *file = fopen(path, mode);

	if (!file)
		abort();
	fprintf(file, "%s%ld\n", prefix, value);
	fclose(file);
}

ssize_t write(int fd, const void *buf, size_t n)
{
	char link[64];
	char path[PATH_MAX] = "";

	snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
	if (readlink(link, path, sizeof path - 1) < 0 ||
	    strcmp(basename(path), "traffic_class") != 0)
		return syscall(SYS_write, fd, buf, n);

	char text[16] = "";

	memcpy(text, buf, n < sizeof text ? n : sizeof text - 1);

	long class = strtol(text, NULL, 0);

	/* Like the driver's, the change is atomic: a marker may be killed at any moment. */
	save("fake-class", "w", "Global tclass=", class);
	rename("fake-class", path);
	save("fake-classes", "a", "", class);
	return (ssize_t)n;
}
