/*
 * One of the kernel's RDMA_TX or RDMA_RX flow tables, and the marker's rules in it. A packet tries
 * the tables of its direction by rising priority, and the first rule that it meets is its last.
 * The rules cover every QP of the device, and end with the context.
 */
#pragma once

#include "marker/backend/mlx5/devx.h"

/* What all rules of a table compare. */
enum table_key {
	TABLE_BY_OWN_MAC, /* the MAC that is this NIC's only if it is talking to itself */
	TABLE_BY_DSCP,    /* of RoCEv2 packets */
};

/* A zeroed table may be destroyed. */
struct table {
	enum direction direction;
	struct mlx5dv_flow_matcher *matcher;
	ARRAY(struct ibv_flow *) rules; /* oldest first */
};

/* What a rule does, before it lets the packet go on its way. Each may be NULL. */
struct table_actions {
	struct ibv_flow_action *rewrite;
	const struct devx_counter *counter;
	const struct devx_inlet *inlet; /* a receive rule must have it */
};

bool table_create(struct table *table, struct ibv_context *context, enum direction direction,
                  uint16_t priority, enum table_key key, struct error *error);
void table_destroy(struct table *table);

bool table_add_mac(struct table *table, struct mac mac, const struct table_actions *actions,
                   struct error *error);

/* Adds two rules, for IPv4 and IPv6. */
bool table_add_dscp(struct table *table, uint8_t dscp, const struct table_actions *actions,
                    struct error *error);

bool table_remove_oldest(struct table *table, size_t n_rules, struct error *error);

/* The action that sets a sent packet's DSCP. Destroy it with ibv_destroy_flow_action(). */
struct ibv_flow_action *table_create_rewrite(struct ibv_context *context, uint8_t dscp,
                                             struct error *error);
