/* Questions about a network interface, by its name. */
#pragma once

#include <net/if.h>
#include <stdbool.h>

/* Fills in the request's name. On failure errno says why. */
bool netdev_ioctl(const char *netdev, unsigned long command, struct ifreq *request);

/* libibverbs passes over a device whose provider is not installed, and this does not. */
bool netdev_has_rdma_hardware(const char *netdev);
