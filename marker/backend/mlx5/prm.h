/*
 * The few layouts of the ConnectX programmer's reference manual (PRM) that marking needs. rdma-core
 * passes them to the firmware unread and installs no header for them. Names and offsets are those
 * of include/linux/mlx5/mlx5_ifc.h in Linux 6.1: big-endian, counted in bits from the first.
 */
#pragma once

#include <stdint.h>

struct prm_field {
	unsigned offset_bits;
	unsigned width_bits; /* at most 64 */
};

#define PRM_FIELD(offset_bits, width_bits) ((struct prm_field){offset_bits, width_bits})

/* The field must still be zero. Bits of the value that do not fit are dropped. */
static inline void prm_set(void *layout, struct prm_field field, uint64_t value)
{
	uint8_t *bytes = layout;

	for (unsigned bit = field.offset_bits + field.width_bits; bit-- > field.offset_bits;) {
		bytes[bit / 8] |= (uint8_t)((value & 1) << (7 - bit % 8));
		value >>= 1;
	}
}

static inline uint64_t prm_get(const void *layout, struct prm_field field)
{
	const uint8_t *bytes = layout;
	uint64_t value = 0;

	for (unsigned bit = field.offset_bits; bit < field.offset_bits + field.width_bits; bit++)
		value = value << 1 | (bytes[bit / 8] >> (7 - bit % 8) & 1);
	return value;
}

/* Every command, and every answer. Both are PRM_HEADER_SIZE bytes unless a size is given. */
#define PRM_HEADER_SIZE 0x10
#define PRM_OPCODE PRM_FIELD(0x00, 16)
#define PRM_OP_MOD PRM_FIELD(0x30, 16)
#define PRM_STATUS PRM_FIELD(0x00, 8)
#define PRM_SYNDROME PRM_FIELD(0x20, 32)

enum prm_opcode {
	PRM_QUERY_HCA_CAP = 0x100,
	PRM_CREATE_FLOW_TABLE = 0x930,
	PRM_CREATE_FLOW_GROUP = 0x933,
	PRM_SET_FLOW_TABLE_ENTRY = 0x936,
	PRM_ALLOC_FLOW_COUNTER = 0x939,
	PRM_QUERY_FLOW_COUNTER = 0x93b,
};

/* QUERY_HCA_CAP of the flow tables' present capabilities: where each table type's begin. */
#define PRM_CAP_OP_MOD_FLOW_TABLE (7 << 1 | 1)
#define PRM_CAP_OUT_SIZE 0x1010
#define PRM_CAP_NIC_RECEIVE_RDMA (PRM_HEADER_SIZE + 0x80)
#define PRM_CAP_NIC_TRANSMIT_RDMA (PRM_HEADER_SIZE + 0x140)

/* flow_table_prop_layout */
#define PRM_CAP_FT_SUPPORT PRM_FIELD(0x00, 1)
#define PRM_CAP_FLOW_COUNTER PRM_FIELD(0x02, 1)
#define PRM_CAP_MAX_MODIFY_HEADER_ACTIONS PRM_FIELD(0x30, 8)
#define PRM_CAP_MAX_FT_LEVEL PRM_FIELD(0x38, 8)

/* ALLOC_FLOW_COUNTER and QUERY_FLOW_COUNTER */
#define PRM_ALLOC_COUNTER_OUT_ID PRM_FIELD(0x40, 32)
#define PRM_QUERY_COUNTER_SIZE 0x20 /* in and out */
#define PRM_QUERY_COUNTER_IN_ID PRM_FIELD(0xe0, 32)
#define PRM_QUERY_COUNTER_OUT_PACKETS PRM_FIELD(0x80, 64)

/* CREATE_FLOW_TABLE, CREATE_FLOW_GROUP and SET_FLOW_TABLE_ENTRY */
#define PRM_TABLE_IN_SIZE 0x40
#define PRM_GROUP_IN_SIZE 0x400
#define PRM_ENTRY_IN_SIZE 0x340
#define PRM_TABLE_TYPE PRM_FIELD(0x80, 8)
#define PRM_TABLE_TYPE_RDMA_RX 7
#define PRM_TABLE_ID PRM_FIELD(0xa8, 24)
#define PRM_TABLE_LEVEL PRM_FIELD(0xc8, 8)
#define PRM_ENTRY_GROUP_ID PRM_FIELD(0x220, 32)
#define PRM_ENTRY_ACTION PRM_FIELD(0x270, 16)
#define PRM_ENTRY_ACTION_ALLOW 1
#define PRM_CREATED_ID PRM_FIELD(0x48, 24) /* in the answer: of the table or the group */

/* fte_match_param, of which only the first part, the outer headers, is used. */
#define PRM_MATCH_SIZE 0x40
#define PRM_MATCH_CRITERIA_OUTER_HEADERS 1
#define PRM_MATCH_SMAC PRM_FIELD(0x00, 48)
#define PRM_MATCH_ETHERTYPE PRM_FIELD(0x30, 16)
#define PRM_MATCH_DMAC PRM_FIELD(0x40, 48)
#define PRM_MATCH_IP_PROTOCOL PRM_FIELD(0x80, 8)
#define PRM_MATCH_IP_DSCP PRM_FIELD(0x88, 6)
#define PRM_MATCH_UDP_DPORT PRM_FIELD(0xf0, 16)

/* set_action_in: one rewrite of a header field, 64 bits. */
#define PRM_ACTION_TYPE PRM_FIELD(0x00, 4)
#define PRM_ACTION_TYPE_SET 1
#define PRM_ACTION_FIELD PRM_FIELD(0x04, 12)
#define PRM_ACTION_FIELD_OUT_IP_DSCP 6
#define PRM_ACTION_LENGTH PRM_FIELD(0x1b, 5)
#define PRM_ACTION_DATA PRM_FIELD(0x20, 32)
