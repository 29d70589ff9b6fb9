#include "marker/lock.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/*
 * The lock is a name in the abstract socket space. Unlike a file it cannot go stale, and a marker
 * in a container on the host's network meets the host's own.
 */
int lock_take(const struct nic *nic, struct error *error)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	char *name = address.sun_path + 1;
	int length = snprintf(name, sizeof address.sun_path - 1, "dyetrace-mark/%s", nic->netdev.s);
	size_t size = offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length;
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd >= 0 && bind(fd, (struct sockaddr *)&address, (socklen_t)size) == 0)
		return fd;

	if (errno == EADDRINUSE)
		error_format(error,
		             "another marker is already running on this port; stop it first "
		             "(ss -xap src @%s shows it)",
		             name);
	else
		error_format(error, "cannot lock the port: %s", strerror(errno));
	if (fd >= 0)
		close(fd);
	return -1;
}
