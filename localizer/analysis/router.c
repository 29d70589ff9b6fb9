#include "localizer/analysis/router.h"

#define UNREACHABLE UINT32_MAX

/* The ways to one switch from all others, by switch number. Made when first asked for. */
struct tree {
	uint32_t *distance;
	uint32_t *first_hop; /* switch s uses hops[first_hop[s]] up to hops[first_hop[s + 1]] */
	id_list hops;        /* ports that lead one step closer */
};

/* A switch that the flow's receiver hangs off. */
struct target {
	const struct tree *tree;
	port_id port; /* the switch's, facing the receiver */
};

struct router {
	const struct fabric *fabric;
	id_list switches;        /* nodes, by switch number */
	uint32_t *switch_number; /* by node */
	struct tree *trees;      /* by switch number */

	/* The search in progress. */
	ARRAY(struct target) targets;
	id_list queue;
	uint64_t search;
	uint64_t *switch_visit;
	uint64_t *port_visit;
	waypoint_list found;
};

struct router *router_create(const struct fabric *fabric)
{
	struct router *router = mem_zeroed(1, sizeof *router);

	router->fabric = fabric;
	router->switch_number = mem_zeroed(fabric->nodes.n, sizeof *router->switch_number);
	for (node_id node = 0; node < fabric->nodes.n; node++) {
		bool is_host = fabric->nodes.at[node].is_host;

		router->switch_number[node] = is_host ? ID_NONE : (uint32_t)router->switches.n;
		if (!is_host)
			array_push(&router->switches, node);
	}
	router->trees = mem_zeroed(router->switches.n, sizeof *router->trees);
	router->switch_visit = mem_zeroed(router->switches.n, sizeof *router->switch_visit);
	router->port_visit = mem_zeroed(fabric->ports.n, sizeof *router->port_visit);
	return router;
}

void router_destroy(struct router *router)
{
	if (!router)
		return;
	for (size_t i = 0; i < router->switches.n; i++) {
		free(router->trees[i].distance);
		free(router->trees[i].first_hop);
		array_free(&router->trees[i].hops);
	}
	array_free(&router->switches);
	array_free(&router->targets);
	array_free(&router->queue);
	array_free(&router->found);
	free(router->switch_number);
	free(router->trees);
	free(router->switch_visit);
	free(router->port_visit);
	free(router);
}

/* The number of the switch at the other end of a port's cable, or ID_NONE. */
static uint32_t switch_behind(const struct router *router, port_id port)
{
	const struct port *ports = router->fabric->ports.at;

	if (ports[port].peer == ID_NONE)
		return ID_NONE;
	return router->switch_number[ports[ports[port].peer].node];
}

static const id_list *ports_of(const struct router *router, uint32_t switch_number)
{
	return &router->fabric->nodes.at[router->switches.at[switch_number]].ports;
}

static void measure_distances(const struct router *router, uint32_t root, uint32_t *distance)
{
	id_list queue = {0};

	for (size_t i = 0; i < router->switches.n; i++)
		distance[i] = i == root ? 0 : UNREACHABLE;
	array_push(&queue, root);

	for (size_t i = 0; i < queue.n; i++) {
		uint32_t at = queue.at[i];
		const id_list *ports = ports_of(router, at);

		array_for_each (port, ports) {
			uint32_t next = switch_behind(router, *port);

			if (next != ID_NONE && distance[next] == UNREACHABLE) {
				distance[next] = distance[at] + 1;
				array_push(&queue, next);
			}
		}
	}
	array_free(&queue);
}

static const struct tree *tree_to(struct router *router, uint32_t root)
{
	struct tree *tree = &router->trees[root];

	if (tree->distance)
		return tree;

	tree->distance = mem_zeroed(router->switches.n, sizeof *tree->distance);
	tree->first_hop = mem_zeroed(router->switches.n + 1, sizeof *tree->first_hop);
	measure_distances(router, root, tree->distance);

	for (uint32_t at = 0; at < router->switches.n; at++) {
		const id_list *ports = ports_of(router, at);

		array_for_each (port, ports) {
			uint32_t next = switch_behind(router, *port);

			if (next != ID_NONE && tree->distance[next] < tree->distance[at])
				array_push(&tree->hops, *port);
		}
		tree->first_hop[at + 1] = (uint32_t)tree->hops.n;
	}
	return tree;
}

static uint32_t distance_from(const struct router *router, uint32_t at)
{
	uint32_t least = UNREACHABLE;

	array_for_each (target, &router->targets)
		least = MIN(least, target->tree->distance[at]);
	return least;
}

/* Adds both ends of the cable that leaves `port`, with this many links still to follow. */
static void cross(struct router *router, port_id port, uint32_t links_to_go)
{
	port_id peer = router->fabric->ports.at[port].peer;
	uint32_t next = switch_behind(router, port);

	if (router->port_visit[port] == router->search)
		return;
	router->port_visit[port] = router->search;
	array_push(&router->found,
	           (struct waypoint){point_at(port, DIRECTION_TX), 2 * links_to_go + 1});
	array_push(&router->found,
	           (struct waypoint){point_at(peer, DIRECTION_RX), 2 * links_to_go});

	if (next != ID_NONE && router->switch_visit[next] != router->search) {
		router->switch_visit[next] = router->search;
		array_push(&router->queue, next);
	}
}

static void leave_switch(struct router *router, uint32_t at)
{
	uint32_t distance = distance_from(router, at);

	array_for_each (target, &router->targets) {
		const struct tree *tree = target->tree;

		if (tree->distance[at] != distance)
			continue;
		if (distance == 0)
			cross(router, target->port, 0);
		for (uint32_t i = tree->first_hop[at]; i < tree->first_hop[at + 1]; i++)
			cross(router, tree->hops.at[i], distance);
	}
}

const waypoint_list *router_find(struct router *router, const struct flow *flow)
{
	const struct fabric *fabric = router->fabric;
	const id_list *senders = fabric_find_ip(fabric, &flow->src);
	const id_list *receivers = fabric_find_ip(fabric, &flow->dst);

	router->search++;
	router->found.n = router->targets.n = router->queue.n = 0;
	if (!senders || !receivers)
		return &router->found;

	array_for_each (port, receivers) {
		uint32_t last = switch_behind(router, *port);

		if (id_list_has(senders, *port))
			return &router->found;
		if (last != ID_NONE)
			array_push(&router->targets, (struct target){tree_to(router, last),
			                                             fabric->ports.at[*port].peer});
	}
	array_for_each (port, senders) {
		uint32_t first = switch_behind(router, *port);

		if (id_list_has(receivers, fabric->ports.at[*port].peer))
			cross(router, *port, 0);
		else if (first != ID_NONE && distance_from(router, first) != UNREACHABLE)
			cross(router, *port, distance_from(router, first) + 1);
	}
	for (size_t i = 0; i < router->queue.n; i++)
		leave_switch(router, router->queue.at[i]);
	return &router->found;
}
