#include "marker/backend/mlx5/devx.h"

#include <errno.h>
#include <inttypes.h>

#include "marker/backend/mlx5/prm.h"

static struct ibv_context *open_device(struct ibv_device *device, struct error *error)
{
	struct mlx5dv_context_attr attributes = {.flags = MLX5DV_CONTEXT_FLAGS_DEVX};

	if (!mlx5dv_is_supported(device)) {
		error_format(error, "it is no ConnectX or BlueField");
		return NULL;
	}

	struct ibv_context *context = mlx5dv_open_device(device, &attributes);

	if (!context)
		error_format(error, "cannot open it with DEVX: %s; update the driver and firmware",
		             strerror(errno));
	return context;
}

struct ibv_context *devx_open(const char *device, struct error *error)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;

	error_format(error, "libibverbs lists no device %s", device);
	if (!devices)
		return NULL;
	for (struct ibv_device **each = devices; *each; each++)
		if (strcmp(ibv_get_device_name(*each), device) == 0)
			context = open_device(*each, error);
	ibv_free_device_list(devices);
	return context;
}

/* The syndrome is what NVIDIA's support asks for: it names the check that failed. */
static bool refused(const char *what, int code, const void *out, struct error *error)
{
	if (prm_get(out, PRM_STATUS) == 0)
		return error_set(error, "cannot %s: %s", what, strerror(code));
	return error_set(error,
	                 "the firmware refused to %s: status %#" PRIx64 ", syndrome %#" PRIx64,
	                 what, prm_get(out, PRM_STATUS), prm_get(out, PRM_SYNDROME));
}

static struct devx_abilities parse_abilities(const uint8_t *properties)
{
	return (struct devx_abilities){
		.steers = prm_get(properties, PRM_CAP_FT_SUPPORT),
		.counts = prm_get(properties, PRM_CAP_FLOW_COUNTER),
		.rewrites = prm_get(properties, PRM_CAP_MAX_MODIFY_HEADER_ACTIONS) > 0,
		.max_level = (uint8_t)prm_get(properties, PRM_CAP_MAX_FT_LEVEL),
	};
}

bool devx_query_abilities(struct ibv_context *context, struct devx_abilities abilities[2],
                          struct error *error)
{
	uint8_t in[PRM_HEADER_SIZE] = {0};
	uint8_t out[PRM_CAP_OUT_SIZE] = {0};

	prm_set(in, PRM_OPCODE, PRM_QUERY_HCA_CAP);
	prm_set(in, PRM_OP_MOD, PRM_CAP_OP_MOD_FLOW_TABLE);

	int code = mlx5dv_devx_general_cmd(context, in, sizeof in, out, sizeof out);

	if (code != 0)
		return refused("list the steering capabilities", code, out, error);
	abilities[DIRECTION_RX] = parse_abilities(out + PRM_CAP_NIC_RECEIVE_RDMA);
	abilities[DIRECTION_TX] = parse_abilities(out + PRM_CAP_NIC_TRANSMIT_RDMA);
	return true;
}

static void destroy_object(struct mlx5dv_devx_obj **object)
{
	if (*object)
		mlx5dv_devx_obj_destroy(*object);
	*object = NULL;
}

bool devx_counter_create(struct devx_counter *counter, struct ibv_context *context,
                         struct error *error)
{
	uint8_t in[PRM_HEADER_SIZE] = {0};
	uint8_t out[PRM_HEADER_SIZE] = {0};

	prm_set(in, PRM_OPCODE, PRM_ALLOC_FLOW_COUNTER);
	counter->object = mlx5dv_devx_obj_create(context, in, sizeof in, out, sizeof out);
	if (!counter->object)
		return refused("allocate a flow counter", errno, out, error);
	counter->id = (uint32_t)prm_get(out, PRM_ALLOC_COUNTER_OUT_ID);
	counter->taken = 0;
	return true;
}

void devx_counter_destroy(struct devx_counter *counter)
{
	destroy_object(&counter->object);
}

bool devx_counter_take(struct devx_counter *counter, uint64_t *packets, struct error *error)
{
	uint8_t in[PRM_QUERY_COUNTER_SIZE] = {0};
	uint8_t out[PRM_QUERY_COUNTER_SIZE] = {0};

	prm_set(in, PRM_OPCODE, PRM_QUERY_FLOW_COUNTER);
	prm_set(in, PRM_QUERY_COUNTER_IN_ID, counter->id);

	int code = mlx5dv_devx_obj_query(counter->object, in, sizeof in, out, sizeof out);

	if (code != 0)
		return refused("read a flow counter", code, out, error);

	uint64_t total = prm_get(out, PRM_QUERY_COUNTER_OUT_PACKETS);

	if (total < counter->taken)
		return error_set(error, "a flow counter fell from %" PRIu64 " to %" PRIu64,
		                 counter->taken, total);
	*packets = total - counter->taken;
	counter->taken = total;
	return true;
}

/* Completes and runs one of the inlet's three commands. Returns NULL or the object, with its id. */
static struct mlx5dv_devx_obj *create_part(struct ibv_context *context, enum prm_opcode opcode,
                                           uint8_t *in, size_t size, uint64_t *id,
                                           struct error *error)
{
	uint8_t out[PRM_HEADER_SIZE] = {0};

	prm_set(in, PRM_OPCODE, opcode);
	prm_set(in, PRM_TABLE_TYPE, PRM_TABLE_TYPE_RDMA_RX);

	struct mlx5dv_devx_obj *object = mlx5dv_devx_obj_create(context, in, size, out, sizeof out);

	if (!object)
		refused("build the RDMA_RX table that --count-rx needs", errno, out, error);
	*id = prm_get(out, PRM_CREATED_ID);
	return object;
}

/* What is left zero means: room for one entry, in a group that matches every packet. */
bool devx_inlet_create(struct devx_inlet *inlet, struct ibv_context *context, struct error *error)
{
	uint8_t table[PRM_TABLE_IN_SIZE] = {0};
	uint8_t group[PRM_GROUP_IN_SIZE] = {0};
	uint8_t entry[PRM_ENTRY_IN_SIZE] = {0};
	struct devx_abilities abilities[2];
	uint64_t id;

	if (!devx_query_abilities(context, abilities, error))
		return false;

	/* Packets only move to a higher level, and the kernel's tables take the low ones. */
	prm_set(table, PRM_TABLE_LEVEL, abilities[DIRECTION_RX].max_level - 1U);
	inlet->table = create_part(context, PRM_CREATE_FLOW_TABLE, table, sizeof table, &id, error);
	if (!inlet->table)
		return false;

	prm_set(group, PRM_TABLE_ID, id);
	prm_set(entry, PRM_TABLE_ID, id);
	inlet->group = create_part(context, PRM_CREATE_FLOW_GROUP, group, sizeof group, &id, error);
	if (!inlet->group)
		return false;

	prm_set(entry, PRM_ENTRY_GROUP_ID, id);
	prm_set(entry, PRM_ENTRY_ACTION, PRM_ENTRY_ACTION_ALLOW);
	inlet->entry =
		create_part(context, PRM_SET_FLOW_TABLE_ENTRY, entry, sizeof entry, &id, error);
	return inlet->entry;
}

void devx_inlet_destroy(struct devx_inlet *inlet)
{
	destroy_object(&inlet->entry);
	destroy_object(&inlet->group);
	destroy_object(&inlet->table);
}
