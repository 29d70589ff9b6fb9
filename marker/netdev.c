#include "marker/netdev.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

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
