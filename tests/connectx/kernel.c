/* Matchers, actions and rules, on the terms of Linux 6.1's hw/mlx5/fs.c and core/fs_core.c. */
#include <errno.h>

#include "tests/connectx/object.h"

#define MATCH_SIZE_MAX 0x280

static bool take_match(const struct mlx5dv_flow_match_parameters *from, struct object *model)
{
	const uint8_t *bytes = (const uint8_t *)from->match_buf;

	if (from->match_sz < 1 || from->match_sz > MATCH_SIZE_MAX)
		return false;
	for (size_t i = OUTER_HEADERS_SIZE; i < from->match_sz; i++)
		if (bytes[i] != 0)
			object_abort("only outer headers are modelled");
	memcpy(model->match, bytes, MIN(from->match_sz, OUTER_HEADERS_SIZE));
	return true;
}

struct mlx5dv_flow_matcher *
mlx5dv_create_flow_matcher(struct ibv_context *context,
                           struct mlx5dv_flow_matcher_attr *matcher_attr)
{
	const struct mlx5dv_flow_matcher_attr *attr = matcher_attr;
	struct object model = {.kind = KIND_MATCHER, .priority = attr->priority};

	if (attr->type != IBV_FLOW_ATTR_NORMAL)
		return object_refuse(EOPNOTSUPP);
	if (attr->flags != 0 || !take_match(attr->match_mask, &model))
		return object_refuse(EINVAL);
	if (attr->comp_mask != MLX5DV_FLOW_MATCHER_MASK_FT_TYPE ||
	    (attr->ft_type != MLX5DV_FLOW_TABLE_TYPE_RDMA_TX &&
	     attr->ft_type != MLX5DV_FLOW_TABLE_TYPE_RDMA_RX))
		object_abort("a matcher outside the RDMA tables would steer the host's Ethernet");
	if (attr->match_criteria_enable != 1)
		object_abort("a matcher that does not enable outer headers matches everything");

	model.direction =
		attr->ft_type == MLX5DV_FLOW_TABLE_TYPE_RDMA_TX ? DIRECTION_TX : DIRECTION_RX;
	return object_create(context, &model);
}

int mlx5dv_destroy_flow_matcher(struct mlx5dv_flow_matcher *matcher)
{
	return object_destroy(matcher, KIND_MATCHER);
}

/* NOLINTBEGIN(readability-non-const-parameter): the prototype is libmlx5's */
struct ibv_flow_action *mlx5dv_create_flow_action_modify_header(struct ibv_context *ctx,
                                                                size_t actions_sz,
                                                                uint64_t actions[],
                                                                enum mlx5dv_flow_table_type ft_type)
/* NOLINTEND(readability-non-const-parameter) */
{
	/* SET, of OUT_IP_DSCP, from bit 0, for 6 bits; then the value. */
	static const uint8_t set_dscp[7] = {0x10, 0x06, 0x00, 0x06};
	const uint8_t *action = (const uint8_t *)actions;

	if (ft_type != MLX5DV_FLOW_TABLE_TYPE_RDMA_TX || connectx.cannot_rewrite)
		return object_refuse(EOPNOTSUPP);
	if (actions_sz != 8 || memcmp(action, set_dscp, sizeof set_dscp) != 0 || action[7] > 63)
		object_abort("an action that does anything but set the DSCP");

	struct object model = {.handle.action.context = ctx, .kind = KIND_REWRITE};

	model.dscp = action[7];
	return object_create(ctx, &model);
}

static bool take_action(const struct mlx5dv_flow_action_attr *action, struct object *rule)
{
	if (action->type == MLX5DV_FLOW_ACTION_IBV_FLOW_ACTION && !rule->rewrite)
		rule->rewrite = object_get(action->action, KIND_REWRITE);
	else if (action->type == MLX5DV_FLOW_ACTION_COUNTERS_DEVX && !rule->counter)
		rule->counter = object_get(action->obj, KIND_COUNTER);
	else if (action->type == MLX5DV_FLOW_ACTION_DEST_DEVX && !rule->table)
		rule->table = object_get(action->obj, KIND_TABLE);
	else
		return false;
	return true;
}

static bool share_table(const struct object *a, const struct object *b)
{
	return a->kind == KIND_RULE && a->matcher->direction == b->matcher->direction &&
	       a->matcher->priority == b->matcher->priority;
}

/* Returns 0, or the kernel's error. */
static int judge_rule(const struct object *rule)
{
	const struct object *matcher = rule->matcher;

	if (connectx.unprivileged)
		return EPERM;
	if (matcher->direction == DIRECTION_RX ? !rule->table || rule->rewrite : !!rule->table)
		return EINVAL;
	if (matcher->priority >= PRIORITIES)
		return ENOMEM;
	if (connectx.cannot_steer[matcher->direction])
		return EOPNOTSUPP;
	for (size_t i = 0; i < OUTER_HEADERS_SIZE; i++)
		if (rule->match[i] & ~matcher->match[i])
			return EINVAL;
	object_for_each (other) {
		if (!share_table(other, rule) ||
		    memcmp(other->matcher->match, matcher->match, OUTER_HEADERS_SIZE) != 0 ||
		    memcmp(other->match, rule->match, OUTER_HEADERS_SIZE) != 0)
			continue;
		if (other->rewrite != rule->rewrite)
			return EEXIST;
		object_abort("the kernel would merge two equal rules, and count packets in both");
	}
	return 0;
}

struct ibv_flow *mlx5dv_create_flow(struct mlx5dv_flow_matcher *matcher,
                                    struct mlx5dv_flow_match_parameters *match_value,
                                    size_t num_actions,
                                    struct mlx5dv_flow_action_attr actions_attr[])
{
	struct object rule = {.kind = KIND_RULE, .matcher = object_get(matcher, KIND_MATCHER)};
	bool table_exists = false;

	rule.handle.flow.context = &rule.matcher->context->handle.verbs.context;
	for (size_t i = 0; i < num_actions; i++)
		if (!take_action(&actions_attr[i], &rule))
			return object_refuse(EOPNOTSUPP);

	int code = take_match(match_value, &rule) ? judge_rule(&rule) : EINVAL;

	if (code != 0)
		return object_refuse(code);

	/* A priority's table lives as long as it has a rule. */
	object_for_each (other)
		table_exists |= share_table(other, &rule);
	connectx.tables_built += !table_exists;
	return object_create(rule.handle.flow.context, &rule);
}
