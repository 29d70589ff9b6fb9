#include "marker/backend/bpf/hook.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

#include "marker/backend/bpf/tc.h"

#define FILTER_PRIORITY 1

/* The handle records whose the qdisc is, so that even the next marker can restore it. */
#define HANDLE_ON_THEIR_QDISC 0xd7e0
#define HANDLE_ON_OUR_QDISC 0xd7e1

/* BPF_TCX_INGRESS and BPF_TCX_EGRESS, which Debian 12's headers lack. */
static const int tcx_attach_type[2] = {[DIRECTION_RX] = 46, [DIRECTION_TX] = 47};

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

/* Somebody may have hung a filter on our qdisc meanwhile, and then it stays. */
static void remove_qdisc(int ifindex)
{
	DECLARE_QDISC(qdisc, ifindex);

	if (!tc_has_filters(ifindex))
		bpf_tc_hook_destroy(&qdisc);
}

static void clean_up(int ifindex)
{
	remove_filters(ifindex, HANDLE_ON_THEIR_QDISC);
	if (remove_filters(ifindex, HANDLE_ON_OUR_QDISC))
		remove_qdisc(ifindex);
}

static bool attach_filters(struct hook *hook, const int program_fd[2], struct error *error)
{
	DECLARE_QDISC(qdisc, hook->ifindex);
	int status = bpf_tc_hook_create(&qdisc);
	uint32_t handle = status == 0 ? HANDLE_ON_OUR_QDISC : HANDLE_ON_THEIR_QDISC;

	if (status != 0 && status != -EEXIST)
		return error_set(error, "cannot add a clsact qdisc: %s; %s", strerror(-status),
		                 status == -EPERM ? "run as root, or with CAP_NET_ADMIN"
		                                  : "the kernel needs the sch_ingress module");
	if (!tc_has_clsact(hook->ifindex))
		return error_set(error, "its ingress qdisc has no egress side; replace it with "
		                        "clsact, which takes the same filters");

	if (add_filter(hook->ifindex, DIRECTION_RX, handle, program_fd[DIRECTION_RX]) &&
	    add_filter(hook->ifindex, DIRECTION_TX, handle, program_fd[DIRECTION_TX])) {
		hook->handle = handle;
		return true;
	}
	error_format(error, "cannot add a tc filter of priority 1: %s; %s", strerror(errno),
	             errno == ENOENT ? "the kernel needs the cls_bpf module"
	                             : "give the filter that has it a higher number");
	remove_filters(hook->ifindex, handle);
	if (handle == HANDLE_ON_OUR_QDISC)
		remove_qdisc(hook->ifindex);
	return false;
}

static void close_links(const struct hook *hook)
{
	for (size_t i = 0; i < LENGTH_OF(hook->link_fd); i++)
		if (hook->link_fd[i] >= 0)
			close(hook->link_fd[i]);
}

static bool attach_links(struct hook *hook, const int program_fd[2])
{
	for (size_t i = 0; i < LENGTH_OF(hook->link_fd); i++)
		hook->link_fd[i] = bpf_link_create(program_fd[i], hook->ifindex,
		                                   (enum bpf_attach_type)tcx_attach_type[i], NULL);
	if (hook->link_fd[DIRECTION_RX] >= 0 && hook->link_fd[DIRECTION_TX] >= 0)
		return true;
	close_links(hook);
	return false;
}

bool hook_attach(struct hook *hook, int ifindex, const int program_fd[2], struct error *error)
{
	*hook = (struct hook){.ifindex = ifindex, .link_fd = {-1, -1}};
	clean_up(ifindex);
	return attach_filters(hook, program_fd, error) || attach_links(hook, program_fd);
}

/* A link outlives its interface, and then gives 0 as the index. */
static bool link_holds(int link_fd)
{
	struct bpf_link_info info = {0};
	uint32_t size = sizeof info;

	/* The tcx member of this union begins as the xdp one does. */
	return bpf_obj_get_info_by_fd(link_fd, &info, &size) == 0 && info.xdp.ifindex != 0;
}

bool hook_holds(const struct hook *hook)
{
	if (hook->handle == 0)
		return link_holds(hook->link_fd[DIRECTION_TX]);
	return has_filter(hook->ifindex, DIRECTION_RX, hook->handle) &&
	       has_filter(hook->ifindex, DIRECTION_TX, hook->handle);
}

void hook_detach(struct hook *hook)
{
	close_links(hook);
	clean_up(hook->ifindex);
}
