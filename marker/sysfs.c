#include "marker/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct sysfs_path sysfs_path(const char *format, ...)
{
	const char *root = secure_getenv("SYSFS_PATH");
	struct sysfs_path path;
	va_list args;
	int length = snprintf(path.s, sizeof path.s, "%.*s/", PATH_MAX / 2, root ? root : "/sys");

	va_start(args, format);
	vsnprintf(path.s + length, sizeof path.s - (size_t)length, format, args);
	va_end(args);
	return path;
}

bool sysfs_exists(const char *path)
{
	return access(path, F_OK) == 0;
}

bool sysfs_read(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;

	ssize_t length = read(fd, text, size - 1);

	close(fd);
	if (length < 0)
		return false;
	text[length - (length > 0 && text[length - 1] == '\n')] = '\0';
	return true;
}

bool sysfs_read_number(const char *path, uint64_t *number)
{
	char text[32];
	char *end;

	if (!sysfs_read(path, text, sizeof text))
		return false;
	*number = strtoull(text, &end, 0);
	if (end != text)
		return true;
	errno = EINVAL;
	return false;
}
