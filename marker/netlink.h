/* Questions to the kernel's routing netlink. */
#pragma once

#include <libmnl/libmnl.h>
#include <stdbool.h>

struct netlink_request {
	struct nlmsghdr header;
	char payload[128];
	int bus; /* NETLINK_ROUTE, unless it is set after netlink_start() */
};

/* Starts a request, and returns its zeroed family header, of `size` bytes. */
void *netlink_start(struct netlink_request *request, uint16_t type, uint16_t flags, size_t size);

/* Calls `take` for each message of the answer. On failure errno says why. */
bool netlink_ask(const struct netlink_request *request, mnl_cb_t take, void *context);
