#include "marker/backend/bpf/hook.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include "marker/backend/bpf/filter.h"

/* BPF_TCX_INGRESS, BPF_TCX_EGRESS and BPF_F_BEFORE, which Debian 12's headers lack. */
#define TCX_INGRESS ((enum bpf_attach_type)46)
#define TCX_EGRESS ((enum bpf_attach_type)47)
#define TCX_BEFORE (1U << 3)

static void close_links(const struct hook *hook)
{
	for (size_t i = 0; i < LENGTH_OF(hook->link_fd); i++)
		if (hook->link_fd[i] >= 0)
			close(hook->link_fd[i]);
}

bool hook_attach(struct hook *hook, int ifindex, const int program_fd[2], struct error *error)
{
	LIBBPF_OPTS(bpf_link_create_opts, first, .flags = TCX_BEFORE);
	int rx = bpf_link_create(program_fd[DIRECTION_RX], ifindex, TCX_INGRESS, &first);
	int tx = bpf_link_create(program_fd[DIRECTION_TX], ifindex, TCX_EGRESS, &first);

	*hook = (struct hook){ifindex, .link_fd = {[DIRECTION_RX] = rx, [DIRECTION_TX] = tx}};
	if (rx >= 0 && tx >= 0)
		return true;
	close_links(hook);
	return filter_attach(ifindex, program_fd, &hook->handle, error);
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
	if (hook->handle != 0)
		return filter_holds(hook->ifindex, hook->handle);
	return link_holds(hook->link_fd[DIRECTION_RX]) && link_holds(hook->link_fd[DIRECTION_TX]);
}

void hook_detach(const struct hook *hook)
{
	if (hook->handle != 0)
		filter_detach(hook->ifindex, hook->handle);
	else
		close_links(hook);
}
