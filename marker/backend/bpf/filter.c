#include "marker/backend/bpf/filter.h"

#include <bpf/libbpf.h>
#include <errno.h>

#include "lib/model/fabric.h"
#include "marker/backend/bpf/tc.h"

#define FILTER_PRIORITY 1

/* The handle records whose the qdisc is, so that even the next marker can restore it. */
#define HANDLE_ON_THEIR_QDISC 0xd7e0
#define HANDLE_ON_OUR_QDISC 0xd7e1

static const enum bpf_tc_attach_point attach_point[2] = {
	[DIRECTION_RX] = BPF_TC_INGRESS,
	[DIRECTION_TX] = BPF_TC_EGRESS,
};

#define DECLARE_QDISC(name, index)                         \
	LIBBPF_OPTS(bpf_tc_hook, name, .ifindex = (index), \
	            .attach_point = BPF_TC_INGRESS | BPF_TC_EGRESS)

#define DECLARE_FILTER(side, filter, index, direction, filter_handle) \
	LIBBPF_OPTS(bpf_tc_hook, side, .ifindex = (index),            \
	            .attach_point = attach_point[direction]);         \
	LIBBPF_OPTS(bpf_tc_opts, filter, .handle = (filter_handle), .priority = FILTER_PRIORITY)

static bool add_filter(int ifindex, enum direction direction, uint32_t handle, int program_fd)
{
	DECLARE_FILTER(side, filter, ifindex, direction, handle);

	filter.prog_fd = program_fd;
	return bpf_tc_attach(&side, &filter) == 0;
}

static bool has_filter(int ifindex, enum direction direction, uint32_t handle)
{
	DECLARE_FILTER(side, filter, ifindex, direction, handle);

	return bpf_tc_query(&side, &filter) == 0;
}

static bool remove_filter(int ifindex, enum direction direction, uint32_t handle)
{
	DECLARE_FILTER(side, filter, ifindex, direction, handle);

	return bpf_tc_detach(&side, &filter) == 0;
}

/* Says whether there was one. */
static bool remove_filters(int ifindex, uint32_t handle)
{
	bool rx = remove_filter(ifindex, DIRECTION_RX, handle);
	bool tx = remove_filter(ifindex, DIRECTION_TX, handle);

	return rx || tx;
}

void filter_detach(int ifindex, uint32_t handle)
{
	DECLARE_QDISC(qdisc, ifindex);

	remove_filters(ifindex, handle);
	/* Somebody may have hung a filter on our qdisc meanwhile, and then it stays. */
	if (handle == HANDLE_ON_OUR_QDISC && !tc_has_filters(ifindex))
		bpf_tc_hook_destroy(&qdisc);
}

/* Gives the handle for new filters. A killed marker's qdisc is taken over, not made again. */
static bool prepare_qdisc(int ifindex, uint32_t *handle, struct error *error)
{
	DECLARE_QDISC(qdisc, ifindex);

	remove_filters(ifindex, HANDLE_ON_THEIR_QDISC);
	*handle = HANDLE_ON_OUR_QDISC;
	if (remove_filters(ifindex, HANDLE_ON_OUR_QDISC) || bpf_tc_hook_create(&qdisc) == 0)
		return true;
	if (errno != EEXIST)
		return error_set(error, "cannot add a clsact qdisc: %s; %s", strerror(errno),
		                 errno == EPERM ? "run as root, or with CAP_NET_ADMIN"
		                                : "the kernel needs the sch_ingress module");

	*handle = HANDLE_ON_THEIR_QDISC;
	return tc_has_clsact(ifindex) ||
	       error_set(error, "its ingress qdisc has no egress side; replace it with clsact, "
	                        "which takes the same filters");
}

bool filter_attach(int ifindex, const int program_fd[2], uint32_t *handle, struct error *error)
{
	if (!prepare_qdisc(ifindex, handle, error))
		return false;
	if (add_filter(ifindex, DIRECTION_RX, *handle, program_fd[DIRECTION_RX]) &&
	    add_filter(ifindex, DIRECTION_TX, *handle, program_fd[DIRECTION_TX]))
		return true;

	error_format(error, "cannot add a tc filter of priority 1: %s; %s", strerror(errno),
	             errno == ENOENT ? "the kernel needs the cls_bpf module"
	                             : "give the filter that has it a higher number");
	filter_detach(ifindex, *handle);
	return false;
}

bool filter_holds(int ifindex, uint32_t handle)
{
	return has_filter(ifindex, DIRECTION_RX, handle) &&
	       has_filter(ifindex, DIRECTION_TX, handle);
}
