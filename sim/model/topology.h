/* A routed leaf-spine fabric: every ToR has its hosts and one link to every spine. */
#pragma once

#include "lib/model/fabric.h"

struct shape {
	uint32_t tors;
	uint32_t spines;
	uint32_t hosts_per_tor;
	bool ipv6;
};

/* Nodes are numbered ToRs first, then spines, then hosts. */
struct topology {
	struct shape shape;
	struct fabric *fabric;
};

struct topology topology_create(struct shape shape, struct marking marking);
void topology_destroy(struct topology *topology);

static inline uint32_t topology_host_count(const struct topology *topology)
{
	return topology->shape.tors * topology->shape.hosts_per_tor;
}

static inline node_id topology_host_node(const struct topology *topology, uint32_t host)
{
	return topology->shape.tors + topology->shape.spines + host;
}

static inline bool topology_is_spine(const struct topology *topology, node_id node)
{
	return node >= topology->shape.tors && node < topology_host_node(topology, 0);
}

struct ip topology_host_ip(const struct topology *topology, uint32_t host);

#define PATH_LINKS_MAX 4

/* The ports by which a packet leaves each node on its way. */
struct path {
	port_id ports[PATH_LINKS_MAX];
	uint32_t n;
};

/* `ecmp_hash` picks the spine. */
struct path topology_path(const struct topology *topology, uint32_t from_host, uint32_t to_host,
                          uint32_t ecmp_hash);
