#include "marker/netdev.h"

#include <glob.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lib/base/text.h"
#include "marker/sysfs.h"

bool netdev_ioctl(const char *netdev, unsigned long command, struct ifreq *request)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return false;
	snprintf(request->ifr_name, sizeof request->ifr_name, "%s", netdev);

	int status = ioctl(fd, command, request);

	close(fd);
	return status == 0;
}

bool netdev_has_rdma_hardware(const char *netdev)
{
	return sysfs_exists(sysfs_path("class/net/%s/device/infiniband", netdev).s);
}

bool netdev_rests_on_rdma_hardware(const char *netdev)
{
	bool found = netdev_has_rdma_hardware(netdev);
	text_buffer below = {0};

	for (int depth = 0; depth < NETDEV_DEPTH_MAX && !found; depth++) {
		glob_t matches;

		text_add(&below, "lower_*/");
		found = glob(sysfs_path("class/net/%s/%sdevice/infiniband", netdev, below.at).s, 0,
		             NULL, &matches) == 0;
		globfree(&matches);
	}
	array_free(&below);
	return found;
}
