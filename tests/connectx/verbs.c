/* Finding and opening the fake NIC. It has one RoCEv2 GID, 198.18.1.2. */
#include <errno.h>

#include "tests/connectx/object.h"

#define VENDOR_MELLANOX 0x02c9

static struct ibv_device the_device = {.name = CONNECTX_DEVICE};

struct ibv_device **ibv_get_device_list(int *num_devices)
{
	struct ibv_device **list = mem_zeroed(2, sizeof *list);

	list[0] = connectx.absent ? NULL : &the_device;
	if (num_devices)
		*num_devices = !connectx.absent;
	return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
	free(list);
}

int ibv_get_device_index(struct ibv_device *device)
{
	return device == &the_device ? 0 : -1;
}

bool mlx5dv_is_supported(struct ibv_device *device)
{
	return device == &the_device && !connectx.other_vendor;
}

static int query_port(struct ibv_context *context, uint8_t number, struct ibv_port_attr *port,
                      size_t size)
{
	object_of_context(context);
	memset(port, 0, size);
	port->state = IBV_PORT_ACTIVE;
	port->link_layer = IBV_LINK_LAYER_ETHERNET;
	port->gid_tbl_len = 1;
	return number >= 1 && number <= 1 + connectx.extra_ports ? 0 : EINVAL;
}

static int destroy_flow(struct ibv_flow *flow)
{
	return object_destroy(flow, KIND_RULE);
}

static int destroy_flow_action(struct ibv_flow_action *action)
{
	return object_destroy(action, KIND_REWRITE);
}

static struct ibv_context *open_context(struct ibv_device *device, bool devx)
{
	struct object model = {.kind = KIND_CONTEXT, .devx = devx};

	model.handle.verbs = (struct verbs_context){
		.sz = sizeof(struct verbs_context),
		.query_port = query_port,
		.ibv_destroy_flow = destroy_flow,
		.destroy_flow_action = destroy_flow_action,
		.context = {.device = device, .abi_compat = __VERBS_ABI_IS_EXTENDED}, /* NOLINT */
	};

	struct verbs_context *verbs = object_create(NULL, &model);

	return verbs ? &verbs->context : NULL;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	return open_context(device, false);
}

struct ibv_context *mlx5dv_open_device(struct ibv_device *device, struct mlx5dv_context_attr *attr)
{
	if (!mlx5dv_is_supported(device))
		return object_refuse(EOPNOTSUPP);
	return open_context(device, attr->flags & MLX5DV_CONTEXT_FLAGS_DEVX);
}

int ibv_close_device(struct ibv_context *context)
{
	return object_destroy(object_of_context(context), KIND_CONTEXT);
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
	object_of_context(context);
	*device_attr = (struct ibv_device_attr){
		.vendor_id = VENDOR_MELLANOX,
		.phys_port_cnt = (uint8_t)(1 + connectx.extra_ports),
	};
	return 0;
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
                             size_t max_entries, uint32_t flags, size_t entry_size)
{
	object_of_context(context);
	if (max_entries < 1 || flags != 0 || entry_size != sizeof *entries)
		return -EINVAL;
	entries[0] = (struct ibv_gid_entry){
		.gid.raw = {[10] = 0xff, 0xff, 198, 18, 1, 2},
		.port_num = 1,
		.gid_type = IBV_GID_TYPE_ROCE_V2,
		.ndev_ifindex = CONNECTX_IFINDEX,
	};
	return 1;
}
