#include "sim/model/world.h"

#define PACKETS_PER_MESSAGE 4
#define ECN_CAPABLE 2
#define FIRST_TTL 64
#define FIRST_QP 0x11
#define PSN_MASK 0xffffff
#define EPHEMERAL_PORTS 0xc000
#define HOP_NS_MAX 1000

struct connection {
	uint32_t hosts[2];       /* writer, target */
	uint32_t ecmp_hashes[2]; /* by sender */
	uint32_t psn;
};

struct world {
	const struct topology *topology;
	const struct fabric *fabric;
	const struct traffic *traffic;
	const struct observer *observer;
	fault_list *faults;
	struct rng *rng;

	ARRAY(struct connection) connections;
	int64_t *clock_error_ns; /* by node */
	int64_t hop_ns;
	uint16_t ip_id;
};

static void connect_hosts(struct world *world)
{
	uint32_t n_hosts = topology_host_count(world->topology);
	id_list distances = {0};

	for (uint32_t distance = 1; distance < n_hosts; distance++)
		array_push(&distances, distance);

	/* Each host's peers are the start of a shuffle of all the others. */
	for (uint32_t host = 0; host < n_hosts; host++) {
		for (uint32_t i = 0; i < MIN(world->traffic->peers, distances.n); i++) {
			uint32_t *pick = &distances.at[i + rng_below(world->rng, distances.n - i)];
			struct connection connection = {{host, (host + *pick) % n_hosts}};
			uint32_t distance = *pick;

			*pick = distances.at[i];
			distances.at[i] = distance;
			for (uint32_t qp = 0; qp < world->traffic->queue_pairs; qp++) {
				connection.ecmp_hashes[0] = rng_below(world->rng, UINT32_MAX);
				connection.ecmp_hashes[1] = rng_below(world->rng, UINT32_MAX);
				array_push(&world->connections, connection);
			}
		}
	}
	array_free(&distances);
}

static bool survives(struct world *world, element_id element, int64_t time_ns, uint32_t to_host,
                     const struct packet *packet)
{
	int64_t block =
		marking_block_at(&world->fabric->marking, time_ns) - world->traffic->first_block;

	array_for_each (fault, world->faults)
		if (fault->element == element &&
		    fault_drops(fault, block, to_host, packet->payload_bytes > 0, world->rng))
			return false;
	return true;
}

static void pass(const struct world *world, port_id port, enum direction way, int64_t time_ns,
                 const struct packet *packet)
{
	int64_t error_ns = world->clock_error_ns[world->fabric->ports.at[port].node];

	world->observer->packet(world->observer->context, point_at(port, way), time_ns + error_ns,
	                        packet);
}

/* Carries a packet from one end of a connection to the other. Returns whether it arrived. */
static bool carry(struct world *world, const struct connection *connection, int sender,
                  int64_t time_ns, struct packet packet)
{
	const struct fabric *fabric = world->fabric;
	uint32_t from = connection->hosts[sender];
	uint32_t to = connection->hosts[!sender];
	struct path path =
		topology_path(world->topology, from, to, connection->ecmp_hashes[sender]);
	int64_t own_time_ns =
		time_ns + world->clock_error_ns[topology_host_node(world->topology, from)];
	int colour = marking_colour(marking_block_at(&fabric->marking, own_time_ns));

	packet.flow = (struct flow){topology_host_ip(world->topology, from),
	                            topology_host_ip(world->topology, to)};
	packet.tos = (uint8_t)(fabric->marking.dscp[colour] << 2 | ECN_CAPABLE);
	packet.ip_id = world->ip_id++;
	packet.udp_src_port = (uint16_t)(EPHEMERAL_PORTS | connection->ecmp_hashes[0]);
	packet.dest_qp = (FIRST_QP + (uint32_t)(connection - world->connections.at)) & PSN_MASK;
	packet.vlan_tags = world->traffic->vlan_tags;

	for (uint32_t hop = 0; hop < path.n; hop++) {
		port_id out = path.ports[hop];
		port_id in = fabric->ports.at[out].peer;

		if (hop > 0 && !survives(world, element_before(fabric, point_at(out, DIRECTION_TX)),
		                         time_ns, to, &packet))
			return false;
		packet.src_mac = fabric_port_macs(fabric, out)->at[0];
		packet.dst_mac = fabric_port_macs(fabric, in)->at[0];
		packet.ttl = (uint8_t)(FIRST_TTL - hop);
		pass(world, out, DIRECTION_TX, time_ns += world->hop_ns, &packet);
		if (!survives(world, out, time_ns, to, &packet))
			return false;
		pass(world, in, DIRECTION_RX, time_ns += world->hop_ns, &packet);
	}
	return true;
}

/* One slot of time: a packet of a write, and after a message's last packet its ACK. */
static void play_slot(struct world *world, int64_t time_ns)
{
	struct connection *connection =
		&world->connections.at[rng_below(world->rng, world->connections.n)];
	uint32_t position = connection->psn % PACKETS_PER_MESSAGE;
	struct packet packet = {
		.opcode = BTH_RDMA_WRITE_MIDDLE,
		.psn = connection->psn++ & PSN_MASK,
		.message_bytes = PACKETS_PER_MESSAGE * world->traffic->payload_bytes,
		.payload_bytes = world->traffic->payload_bytes,
	};

	if (position == 0)
		packet.opcode = BTH_RDMA_WRITE_FIRST;
	if (position == PACKETS_PER_MESSAGE - 1)
		packet.opcode = BTH_RDMA_WRITE_LAST;
	if (carry(world, connection, 0, time_ns, packet) && packet.opcode == BTH_RDMA_WRITE_LAST)
		carry(world, connection, 1, time_ns + world->hop_ns * 2 * PATH_LINKS_MAX,
		      (struct packet){.opcode = BTH_ACKNOWLEDGE, .psn = packet.psn});
}

static void announce_idle(const struct world *world, int64_t time_ns)
{
	for (node_id node = 0; node < world->fabric->nodes.n; node++)
		world->observer->idle(world->observer->context, node,
		                      time_ns + world->clock_error_ns[node]);
}

void world_run(const struct topology *topology, const struct traffic *traffic, fault_list *faults,
               struct rng *rng, const struct observer *observer)
{
	struct world world = {topology, topology->fabric, traffic, observer, faults, rng};
	int64_t interval_ns = marking_interval_ns(&world.fabric->marking);
	int64_t slots = (int64_t)traffic->packets_per_host * topology_host_count(topology);
	int64_t slot_ns = interval_ns / slots;
	int64_t end_block = traffic->first_block + traffic->n_blocks;

	/* A packet and its ACK finish within their slot, which keeps each node's times in order. */
	world.hop_ns = MIN(HOP_NS_MAX, slot_ns / (4 * PATH_LINKS_MAX + 1));
	world.clock_error_ns = mem_zeroed(world.fabric->nodes.n, sizeof *world.clock_error_ns);
	for (node_id node = 0; node < world.fabric->nodes.n; node++)
		world.clock_error_ns[node] =
			(int64_t)((2 * rng_fraction(rng) - 1) * (double)traffic->skew_ns);
	connect_hosts(&world);

	announce_idle(&world, (traffic->first_block - 2) * interval_ns);
	for (int64_t block = traffic->first_block; block < end_block && world.connections.n > 0;
	     block++)
		for (int64_t slot = 0; slot < slots; slot++)
			play_slot(&world, block * interval_ns + slot * slot_ns);
	announce_idle(&world, (end_block + 2) * interval_ns);

	array_free(&world.connections);
	free(world.clock_error_ns);
}
