#include "marker/backend/mlx5/statistic.h"

#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>

#define MESSAGE_SIZE 8192
#define GET_STATUS RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_STAT_GET_STATUS)

struct search {
	const bool *counted;
	const char *culprit; /* in the message */
};

struct counter {
	const char *name;
	bool switched_on;
};

static int take_property(const struct nlattr *attribute, void *context)
{
	struct counter *counter = context;
	uint16_t type = mnl_attr_get_type(attribute);

	if (type == RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME)
		counter->name = mnl_attr_get_str(attribute);
	else if (type == RDMA_NLDEV_ATTR_STAT_HWCOUNTER_DYNAMIC)
		counter->switched_on = mnl_attr_get_u8(attribute);
	return MNL_CB_OK;
}

/* Those that count CNPs take nothing of ours. One that we have not heard of may. */
static bool takes_packets(const char *name, const bool counted[2])
{
	return !strstr(name, "_cnp_") &&
	       counted[strstr(name, "_rx_") ? DIRECTION_RX : DIRECTION_TX];
}

static int take_counter(const struct nlattr *attribute, void *context)
{
	struct search *search = context;
	struct counter counter = {.name = ""};

	mnl_attr_parse_nested(attribute, take_property, &counter);
	if (counter.switched_on && takes_packets(counter.name, search->counted))
		search->culprit = counter.name;
	return MNL_CB_OK;
}

static int take_counters(const struct nlattr *attribute, void *search)
{
	if (mnl_attr_get_type(attribute) != RDMA_NLDEV_ATTR_STAT_HWCOUNTERS)
		return MNL_CB_OK;
	return mnl_attr_parse_nested(attribute, take_counter, search);
}

/* Replaces the request with the kernel's answer. */
static bool ask_kernel(struct nlmsghdr *message)
{
	struct mnl_socket *kernel = mnl_socket_open2(NETLINK_RDMA, SOCK_CLOEXEC);
	ssize_t size = 0;

	if (!kernel)
		return false;
	if (mnl_socket_sendto(kernel, message, message->nlmsg_len) > 0)
		size = mnl_socket_recvfrom(kernel, message, MESSAGE_SIZE);
	mnl_socket_close(kernel);
	return size > 0 && mnl_nlmsg_ok(message, (int)size) && message->nlmsg_type == GET_STATUS;
}

bool statistic_check(const struct nic *nic, int device_index, const bool counted[2],
                     struct error *error)
{
	_Alignas(struct nlmsghdr) char buffer[MESSAGE_SIZE];
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
	struct search search = {counted};

	message->nlmsg_type = GET_STATUS;
	message->nlmsg_flags = NLM_F_REQUEST;
	mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_DEV_INDEX, (uint32_t)device_index);
	mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_PORT_INDEX, nic->port_number);
	if (ask_kernel(message))
		mnl_attr_parse(message, 0, take_counters, &search);

	return !search.culprit ||
	       error_set(error,
	                 "the optional counter %s is on, and hides packets from the marker; run: "
	                 "rdma statistic unset link %s/%u optional-counters",
	                 search.culprit, nic->device, nic->port_number);
}
