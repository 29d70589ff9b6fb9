#include "marker/backend/bpf/painter.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>

static bool load(struct painter *painter, uint32_t max_flows)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "dyetrace");
	struct bpf_object *object =
		bpf_object__open_mem(painter_object, painter_object_size, &options);

	painter->object = object;
	if (!object)
		return false;

	struct bpf_map *flows = bpf_object__find_map_by_name(object, "flows");

	if (bpf_map__set_max_entries(flows, max_flows) != 0 || bpf_object__load(object) != 0)
		return false;
	painter->flows_fd = bpf_map__fd(flows);
	painter->program_fd[DIRECTION_RX] =
		bpf_program__fd(bpf_object__find_program_by_name(object, "dyetrace_rx"));
	painter->program_fd[DIRECTION_TX] =
		bpf_program__fd(bpf_object__find_program_by_name(object, "dyetrace_tx"));
	return true;
}

/* A flip is then a store to memory, and no system call. */
static bool map_control(struct painter *painter)
{
	void *memory = mmap(NULL, sizeof *painter->control, PROT_READ | PROT_WRITE, MAP_SHARED,
	                    bpf_object__find_map_fd_by_name(painter->object, ".bss"), 0);

	if (memory == MAP_FAILED)
		return false;
	painter->control = memory;
	return true;
}

struct painter *painter_create(const struct marking *marking, uint32_t max_flows,
                               struct error *error)
{
	struct painter *painter = mem_zeroed(1, sizeof *painter);

	if (!getenv("LIBBPF_LOG_LEVEL"))
		libbpf_set_print(NULL);
	if (!load(painter, max_flows) || !map_control(painter)) {
		error_format(error, "cannot load the tc programs: %s; %s", strerror(errno),
		             errno == EPERM ? "run as root, or with CAP_BPF and CAP_NET_ADMIN"
		                            : "they need Linux 6.1, and LIBBPF_LOG_LEVEL=warn "
		                              "shows what the kernel said");
		painter_destroy(painter);
		return NULL;
	}
	painter->control->dscp[0] = marking->dscp[0];
	painter->control->dscp[1] = marking->dscp[1];
	return painter;
}

void painter_destroy(struct painter *painter)
{
	if (!painter)
		return;
	if (painter->control) {
		painter->control->paint_until_ns = 0;
		munmap(painter->control, sizeof *painter->control);
	}
	bpf_object__close(painter->object);
	free(painter);
}

void painter_paint(struct painter *painter, int colour, int64_t lease_ns)
{
	painter->control->colour = (uint32_t)colour;
	painter->control->paint_until_ns = (uint64_t)(clock_monotonic_ns() + lease_ns);
}
