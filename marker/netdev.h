/* Questions about a network interface, by its name. */
#pragma once

#include <net/if.h>
#include <stdbool.h>

#define NETDEV_DEPTH_MAX 8 /* the kernel's own limit on nested interfaces */

/* Fills in the request's name. On failure errno says why. */
bool netdev_ioctl(const char *netdev, unsigned long command, struct ifreq *request);

/* libibverbs passes over a device whose provider is not installed, and this does not. */
bool netdev_has_rdma_hardware(const char *netdev);

/* The same of it, or of any interface beneath it, as under a VLAN or a bond. */
bool netdev_rests_on_rdma_hardware(const char *netdev);
