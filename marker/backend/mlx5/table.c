#include "marker/backend/mlx5/table.h"

#include <errno.h>
#include <netinet/in.h>

#include "lib/wire/packet.h"
#include "marker/backend/mlx5/prm.h"

#define ALL_BITS UINT64_MAX
#define DSCP_BITS 6

/* A mask, or the value that a packet must have under it. */
union match {
	struct mlx5dv_flow_match_parameters parameters;
	uint8_t room[sizeof(struct mlx5dv_flow_match_parameters) + PRM_MATCH_SIZE];
};

static void match_clear(union match *match)
{
	memset(match, 0, sizeof *match);
	match->parameters.match_sz = PRM_MATCH_SIZE;
}

static void match_own_mac(union match *match, enum direction direction, uint64_t mac)
{
	match_clear(match);
	prm_set(match->parameters.match_buf,
	        direction == DIRECTION_TX ? PRM_MATCH_DMAC : PRM_MATCH_SMAC, mac);
}

static void match_dscp(union match *match, uint64_t ethertype, uint64_t protocol, uint64_t port,
                       uint64_t dscp)
{
	match_clear(match);
	prm_set(match->parameters.match_buf, PRM_MATCH_ETHERTYPE, ethertype);
	prm_set(match->parameters.match_buf, PRM_MATCH_IP_PROTOCOL, protocol);
	prm_set(match->parameters.match_buf, PRM_MATCH_UDP_DPORT, port);
	prm_set(match->parameters.match_buf, PRM_MATCH_IP_DSCP, dscp);
}

static bool failed(const struct table *table, const char *what, int code, struct error *error)
{
	return error_set(error, "cannot %s in the %s table: %s; %s", what,
	                 table->direction == DIRECTION_TX ? "RDMA_TX" : "RDMA_RX", strerror(code),
	                 code == EPERM ? "run as root, or with CAP_NET_RAW"
	                               : "dmesg has the driver's reason");
}

bool table_create(struct table *table, struct ibv_context *context, enum direction direction,
                  uint16_t priority, enum table_key key, struct error *error)
{
	union match mask;
	struct mlx5dv_flow_matcher_attr attributes = {
		.type = IBV_FLOW_ATTR_NORMAL,
		.priority = priority,
		.match_criteria_enable = PRM_MATCH_CRITERIA_OUTER_HEADERS,
		.match_mask = &mask.parameters,
		.comp_mask = MLX5DV_FLOW_MATCHER_MASK_FT_TYPE,
		.ft_type = direction == DIRECTION_TX ? MLX5DV_FLOW_TABLE_TYPE_RDMA_TX
	                                             : MLX5DV_FLOW_TABLE_TYPE_RDMA_RX,
	};

	if (key == TABLE_BY_OWN_MAC)
		match_own_mac(&mask, direction, ALL_BITS);
	else
		match_dscp(&mask, ALL_BITS, ALL_BITS, ALL_BITS, ALL_BITS);

	*table = (struct table){.direction = direction};
	table->matcher = mlx5dv_create_flow_matcher(context, &attributes);
	return table->matcher || failed(table, "create a matcher", errno, error);
}

void table_destroy(struct table *table)
{
	/* A rule that will not go now goes with the context. */
	array_for_each (rule, &table->rules)
		ibv_destroy_flow(*rule);
	array_free(&table->rules);
	if (table->matcher)
		mlx5dv_destroy_flow_matcher(table->matcher);
	table->matcher = NULL;
}

static bool add_rule(struct table *table, union match *value, const struct table_actions *actions,
                     struct error *error)
{
	struct mlx5dv_flow_action_attr list[3];
	size_t n = 0;

	if (actions->rewrite)
		list[n++] = (struct mlx5dv_flow_action_attr){MLX5DV_FLOW_ACTION_IBV_FLOW_ACTION,
		                                             .action = actions->rewrite};
	if (actions->counter)
		list[n++] = (struct mlx5dv_flow_action_attr){MLX5DV_FLOW_ACTION_COUNTERS_DEVX,
		                                             .obj = actions->counter->object};
	if (actions->inlet)
		list[n++] = (struct mlx5dv_flow_action_attr){MLX5DV_FLOW_ACTION_DEST_DEVX,
		                                             .obj = actions->inlet->table};

	struct ibv_flow *rule = mlx5dv_create_flow(table->matcher, &value->parameters, n, list);

	if (!rule)
		return failed(table, "add a rule", errno, error);
	array_push(&table->rules, rule);
	return true;
}

bool table_add_mac(struct table *table, struct mac mac, const struct table_actions *actions,
                   struct error *error)
{
	union match value;

	match_own_mac(&value, table->direction, prm_get(mac.bytes, PRM_FIELD(0, 8 * MAC_SIZE)));
	return add_rule(table, &value, actions, error);
}

bool table_add_dscp(struct table *table, uint8_t dscp, const struct table_actions *actions,
                    struct error *error)
{
	union match ipv4;
	union match ipv6;

	match_dscp(&ipv4, ETH_TYPE_IPV4, IPPROTO_UDP, UDP_PORT_ROCE, dscp);
	match_dscp(&ipv6, ETH_TYPE_IPV6, IPPROTO_UDP, UDP_PORT_ROCE, dscp);
	return add_rule(table, &ipv4, actions, error) && add_rule(table, &ipv6, actions, error);
}

bool table_remove_oldest(struct table *table, size_t n_rules, struct error *error)
{
	for (; n_rules > 0; n_rules--) {
		int code = ibv_destroy_flow(table->rules.at[0]);

		if (code != 0)
			return failed(table, "remove a rule", code, error);
		table->rules.n--;
		memmove(table->rules.at, table->rules.at + 1,
		        table->rules.n * sizeof *table->rules.at);
	}
	return true;
}

struct ibv_flow_action *table_create_rewrite(struct ibv_context *context, uint8_t dscp,
                                             struct error *error)
{
	uint64_t action = 0;

	prm_set(&action, PRM_ACTION_TYPE, PRM_ACTION_TYPE_SET);
	prm_set(&action, PRM_ACTION_FIELD, PRM_ACTION_FIELD_OUT_IP_DSCP);
	prm_set(&action, PRM_ACTION_LENGTH, DSCP_BITS);
	prm_set(&action, PRM_ACTION_DATA, dscp);

	struct ibv_flow_action *rewrite = mlx5dv_create_flow_action_modify_header(
		context, sizeof action, &action, MLX5DV_FLOW_TABLE_TYPE_RDMA_TX);

	if (!rewrite)
		error_format(error,
		             "cannot create the action that sets DSCP %u: %s; "
		             "try --backend tclass or --count-only",
		             dscp, strerror(errno));
	return rewrite;
}
