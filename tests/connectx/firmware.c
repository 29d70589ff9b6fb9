/* DEVX commands. The numbers are opcodes and byte offsets from the kernel's mlx5_ifc.h. */
#include <errno.h>

#include "lib/wire/packet.h"
#include "tests/connectx/object.h"

#define STATUS_BAD_PARAMETER 3
#define SYNDROME 0x5d0c1a
#define TABLE_TYPE_RDMA_RX 7
#define MAX_LEVEL 64
#define LAST_KERNEL_LEVEL 18 /* of RDMA_RX: two for counters, 16 for rules, one of its own */

static uint32_t get32(const uint8_t *at)
{
	return (uint32_t)packet_get16(at) << 16 | packet_get16(at + 2);
}

static int refuse_command(uint8_t *out)
{
	out[0] = STATUS_BAD_PARAMETER;
	packet_put32(out + 4, SYNDROME);
	return EREMOTEIO;
}

static void put_abilities(uint8_t *properties, enum direction direction)
{
	if (connectx.cannot_steer[direction])
		return;
	properties[0] = 0x80 | 0x20; /* ft_support, flow_counter */
	properties[6] = direction == DIRECTION_TX && !connectx.cannot_rewrite ? 16 : 0;
	properties[7] = MAX_LEVEL;
}

int mlx5dv_devx_general_cmd(struct ibv_context *context, const void *in, size_t inlen, void *out,
                            size_t outlen)
{
	const uint8_t *command = in;
	uint8_t *answer = out;

	if (!object_of_context(context)->devx || inlen != 0x10 || packet_get16(command) != 0x100)
		return EINVAL;
	memset(out, 0, outlen);
	if (!object_command() || outlen != 0x1010 || packet_get16(command + 6) != 0xf)
		return refuse_command(out);
	put_abilities(answer + 0x90, DIRECTION_RX);
	put_abilities(answer + 0x150, DIRECTION_TX);
	return 0;
}

static struct object *find(enum kind kind, uint32_t id)
{
	object_for_each (object)
		if (object->kind == kind && object->id == id)
			return object;
	return NULL;
}

static bool is_zero(const uint8_t *from, const uint8_t *to)
{
	while (from < to && *from == 0)
		from++;
	return from == to;
}

/* Only tables of one entry, which matches everything, are understood. */
static bool parse_creation(const uint8_t *in, size_t size, struct object *model)
{
	switch (packet_get16(in)) {
	case 0x939:
		model->kind = KIND_COUNTER;
		return size == 0x10 && is_zero(in + 2, in + size);
	case 0x930:
		model->kind = KIND_TABLE;
		return size == 0x40 && in[0x10] == TABLE_TYPE_RDMA_RX &&
		       in[0x19] > LAST_KERNEL_LEVEL && in[0x19] <= MAX_LEVEL &&
		       is_zero(in + 0x1a, in + size);
	case 0x933:
		model->kind = KIND_GROUP;
		return size == 0x400 && in[0x10] == TABLE_TYPE_RDMA_RX &&
		       (model->table = find(KIND_TABLE, get32(in + 0x14))) != NULL &&
		       is_zero(in + 0x18, in + size);
	case 0x936:
		model->kind = KIND_ENTRY;
		if (size != 0x340 || in[0x10] != TABLE_TYPE_RDMA_RX || get32(in + 0x20) != 0)
			return false;
		model->table = find(KIND_TABLE, get32(in + 0x14));
		model->group = find(KIND_GROUP, get32(in + 0x44));
		model->allows = packet_get16(in + 0x4e) == 1;
		return model->group && model->group->table == model->table;
	default:
		return false;
	}
}

struct mlx5dv_devx_obj *mlx5dv_devx_obj_create(struct ibv_context *context, const void *in,
                                               size_t inlen, void *out, size_t outlen)
{
	struct object model = {0};

	if (!object_of_context(context)->devx || inlen < 0x10 || outlen < 0x10)
		return object_refuse(EINVAL);
	memset(out, 0, outlen);
	if (!parse_creation(in, inlen, &model))
		return object_refuse(refuse_command(out));

	struct object *object = object_create(context, &model);

	if (object)
		packet_put32((uint8_t *)out + 8, object->id);
	return (struct mlx5dv_devx_obj *)object;
}

int mlx5dv_devx_obj_query(struct mlx5dv_devx_obj *obj, const void *in, size_t inlen, void *out,
                          size_t outlen)
{
	const struct object *counter = object_get(obj, KIND_COUNTER);
	const uint8_t *command = in;
	uint8_t *answer = out;

	/* The kernel checks that the command names the object of the handle. */
	if (inlen != 0x20 || packet_get16(command) != 0x93b || get32(command + 0x1c) != counter->id)
		return EINVAL;
	memset(out, 0, outlen);
	if (!object_command() || outlen < 0x20 || !is_zero(command + 2, command + 0x1c))
		return refuse_command(out);
	packet_put32(answer + 0x10, (uint32_t)(counter->packets >> 32));
	packet_put32(answer + 0x14, (uint32_t)counter->packets);
	memset(answer + 0x18, 0xee, 8); /* octets */
	if (connectx.after_command)
		connectx.after_command();
	return 0;
}

int mlx5dv_devx_obj_destroy(struct mlx5dv_devx_obj *obj)
{
	const struct object *object = (struct object *)obj;

	object_for_each (rule)
		if (object->kind == KIND_ENTRY && rule->kind == KIND_RULE &&
		    rule->table == object->table)
			object_abort("a table was emptied while a rule forwards to it");
	return object_destroy(obj, object->kind);
}
