#include "sim/model/topology.h"

#include <stdio.h>

#include "lib/wire/packet.h"

#define FIRST_UPLINK 49

static node_id add_node(struct fabric *fabric, const char *name, bool is_host)
{
	node_id node = fabric_add_node(fabric, name, is_host);
	struct mac mac = {{0x02}}; /* locally administered */

	packet_put32(mac.bytes + 2, node + 1);
	fabric_add_mac(fabric, &fabric->nodes.at[node].macs, mac);
	return node;
}

static void add_switches(struct fabric *fabric, const char *role, uint32_t count)
{
	for (uint32_t i = 1; i <= count; i++) {
		char name[32];

		snprintf(name, sizeof name, "%s%u", role, i);
		add_node(fabric, name, false);
	}
}

static port_id add_switch_port(struct fabric *fabric, node_id node, uint32_t number)
{
	char name[32];

	snprintf(name, sizeof name, "swp%u", number);
	return fabric_add_port(fabric, node, name);
}

static void add_host(struct topology *topology, uint32_t host)
{
	struct fabric *fabric = topology->fabric;
	uint32_t per_tor = topology->shape.hosts_per_tor;
	struct ip ip = topology_host_ip(topology, host);
	char name[32];

	snprintf(name, sizeof name, "gpu%02u", host + 1);

	port_id nic = fabric_add_port(fabric, add_node(fabric, name, true), "eth0");

	fabric_add_ip(fabric, nic, &ip);
	fabric_add_link(fabric, nic, add_switch_port(fabric, host / per_tor, host % per_tor + 1));
}

struct topology topology_create(struct shape shape, struct marking marking)
{
	struct topology topology = {shape, fabric_create()};
	struct fabric *fabric = topology.fabric;
	uint32_t first_uplink = MAX(FIRST_UPLINK, shape.hosts_per_tor + 1);

	fabric->marking = marking;
	add_switches(fabric, "tor", shape.tors);
	add_switches(fabric, "spine", shape.spines);
	for (uint32_t host = 0; host < topology_host_count(&topology); host++)
		add_host(&topology, host);

	for (uint32_t tor = 0; tor < shape.tors; tor++) {
		for (uint32_t spine = 0; spine < shape.spines; spine++) {
			port_id uplink = add_switch_port(fabric, tor, first_uplink + spine);

			fabric_add_link(fabric, uplink,
			                add_switch_port(fabric, shape.tors + spine, tor + 1));
		}
	}
	return topology;
}

void topology_destroy(struct topology *topology)
{
	fabric_destroy(topology->fabric);
}

/* From the ranges for benchmarks (198.18.0.0/15) and for documentation (2001:db8::/32). */
struct ip topology_host_ip(const struct topology *topology, uint32_t host)
{
	struct ip ip = {{0x20, 0x01, 0x0d, 0xb8}};
	uint8_t v4[4] = {198, (uint8_t)(18 + host / 250 / 256), (uint8_t)(host / 250),
	                 (uint8_t)(host % 250 + 1)};

	packet_put32(ip.bytes + 12, host + 1);
	return topology->shape.ipv6 ? ip : ip_from_v4(v4);
}

static port_id nth_port(const struct topology *topology, node_id node, uint32_t n)
{
	return topology->fabric->nodes.at[node].ports.at[n];
}

struct path topology_path(const struct topology *topology, uint32_t from_host, uint32_t to_host,
                          uint32_t ecmp_hash)
{
	const struct shape *shape = &topology->shape;
	uint32_t from_tor = from_host / shape->hosts_per_tor;
	uint32_t to_tor = to_host / shape->hosts_per_tor;
	struct path path = {{nth_port(topology, topology_host_node(topology, from_host), 0)}, 1};

	if (from_tor != to_tor) {
		uint32_t spine = ecmp_hash % shape->spines;

		path.ports[path.n++] = nth_port(topology, from_tor, shape->hosts_per_tor + spine);
		path.ports[path.n++] = nth_port(topology, shape->tors + spine, to_tor);
	}
	path.ports[path.n++] = nth_port(topology, to_tor, to_host % shape->hosts_per_tor);
	return path;
}
