/* The mlx5 back end, against the fake NIC of tests/connectx. */
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "marker/backend/mlx5/mlx5.h"
#include "marker/sysfs.h"
#include "sim/emit/craft.h"
#include "sim/model/rng.h"
#include "tests/connectx/connectx.h"
#include "tests/unit/test.h"

#define OWN_MAC ((struct mac){{0x02, 0x11, 0x22, 0x33, 0x44, 0x55}})
#define TOR_MAC ((struct mac){{0x02, 0x00, 0x00, 0x01, 0x00, 0x01}})
#define DROPPED (-1)
#define DAMAGED (-2)

static const struct nic nic = {.device = CONNECTX_DEVICE, .port_number = 1, .netdev = {"eth0"}};
static const char *const folders[] = {"", "class", "class/net", "class/net/eth0"};

static struct backend_config config;
static struct error error;

static void remove_sysfs(void)
{
	unlink(sysfs_path("class/net/eth0/address").s);
	for (size_t i = LENGTH_OF(folders); i-- > 0;)
		rmdir(sysfs_path("%s", folders[i]).s);
}

static void make_sysfs(void)
{
	static char root[] = "/tmp/dyetrace-sysfs-XXXXXX";
	static bool made;

	REQUIRE(made || mkdtemp(root));
	setenv("SYSFS_PATH", root, true);
	if (made)
		return;
	made = true;
	atexit(remove_sysfs);
	for (size_t i = 1; i < LENGTH_OF(folders); i++)
		mkdir(sysfs_path("%s", folders[i]).s, 0700);

	FILE *address = fopen(sysfs_path("class/net/eth0/address").s, "w");

	REQUIRE(address);
	fprintf(address, "%s\n", mac_text(OWN_MAC).s);
	fclose(address);
}

static void set_up(void)
{
	make_sysfs();
	connectx = (struct connectx){0};
	config = (struct backend_config){.nic = &nic, .marking = {1000, {26, 27}}};
}

static struct backend *start(void)
{
	struct backend *backend = backend_mlx5.open(&config, &error);

	if (!backend)
		test_abort(error.text, __FILE__, __LINE__);
	return backend;
}

static void stop(struct backend *backend)
{
	backend_mlx5.close(backend);
	EXPECT_EQ(connectx_objects(), 0);
}

static struct packet make_packet(enum direction direction, int dscp, bool ipv6)
{
	struct packet packet = {
		.src_mac = direction == DIRECTION_TX ? OWN_MAC : TOR_MAC,
		.dst_mac = direction == DIRECTION_TX ? TOR_MAC : OWN_MAC,
		.tos = (uint8_t)(dscp << 2 | 2),
		.ttl = 64,
		.udp_src_port = 50000,
		.opcode = BTH_RDMA_WRITE_MIDDLE,
		.payload_bytes = 64,
	};

	ip_parse(ipv6 ? "2001:db8::1" : "198.18.1.2", &packet.flow.src);
	ip_parse(ipv6 ? "2001:db8::2" : "198.18.2.2", &packet.flow.dst);
	return packet;
}

/* The DSCP with which it passed, if the frame is in every byte as if it had been sent with it. */
static int pass_packet(enum direction direction, struct packet packet)
{
	uint8_t frame[CRAFT_FRAME_MAX];
	uint8_t expected[CRAFT_FRAME_MAX];
	uint32_t length = craft_roce(&packet, CRAFT_FRAME_MAX, frame);

	if (!connectx_steer(direction, frame))
		return DROPPED;
	for (int dscp = 0; dscp <= DSCP_MAX; dscp++) {
		packet.tos = (uint8_t)(dscp << 2 | (packet.tos & 3));
		craft_roce(&packet, CRAFT_FRAME_MAX, expected);
		if (memcmp(frame, expected, length) == 0)
			return dscp;
	}
	return DAMAGED;
}

static int pass(enum direction direction, int dscp)
{
	return pass_packet(direction, make_packet(direction, dscp, false));
}

/* By direction and colour. */
struct totals {
	uint64_t of[2][BACKEND_UNCOLOURED + 1];
};

static void add_reading(struct backend *backend, struct totals *totals)
{
	struct backend_reading reading = {0};

	EXPECT(backend_mlx5.read(backend, &reading, &error));
	array_for_each (count, &reading.counts)
		totals->of[count->direction][count->colour] += count->packets;
	array_free(&reading.counts);
}

static void expect_counts(struct backend *backend, struct totals expected)
{
	struct totals totals = {0};

	add_reading(backend, &totals);
	for (int colour = 0; colour <= BACKEND_UNCOLOURED; colour++) {
		EXPECT_EQ(totals.of[DIRECTION_TX][colour], expected.of[DIRECTION_TX][colour]);
		EXPECT_EQ(totals.of[DIRECTION_RX][colour], expected.of[DIRECTION_RX][colour]);
	}
}

TEST(either_dscp_leaves_in_the_present_colour_and_no_other_bit_changes)
{
	set_up();

	struct backend *backend = start();

	for (int block = 0; block < 4; block++) {
		int colour = marking_colour(block);
		struct totals expected = {0};

		EXPECT(backend_mlx5.flip(backend, colour, &error));
		for (uint32_t kind = 0; kind < 32; kind++) {
			struct packet packet = make_packet(DIRECTION_TX, 0, kind & 8);

			packet.tos = (uint8_t)((26 << 2) + kind % 8); /* both DSCPs, every ECN */
			packet.vlan_tags = kind / 16;
			EXPECT_EQ(pass_packet(DIRECTION_TX, packet), 26 + colour);
		}
		expected.of[DIRECTION_TX][colour] = 32;
		expect_counts(backend, expected);
	}
	stop(backend);
}

TEST(other_dscps_are_left_alone_and_dscp_0_is_counted_as_uncoloured)
{
	set_up();

	struct backend *backend = start();

	EXPECT(backend_mlx5.flip(backend, 1, &error));
	for (int dscp = 0; dscp <= DSCP_MAX; dscp++)
		if (dscp != 26 && dscp != 27)
			EXPECT_EQ(pass(DIRECTION_TX, dscp), dscp);
	expect_counts(backend, (struct totals){.of[DIRECTION_TX] = {0, 0, 1}});
	stop(backend);
}

TEST(dscp_0_can_be_a_colour)
{
	set_up();
	config.marking = (struct marking){1000, {0, 1}};

	struct backend *backend = start();

	EXPECT_EQ(pass(DIRECTION_TX, 0), 0);
	EXPECT(backend_mlx5.flip(backend, 1, &error));
	EXPECT_EQ(pass(DIRECTION_TX, 0), 1);
	expect_counts(backend, (struct totals){.of[DIRECTION_TX] = {1, 1, 0}});
	stop(backend);
}

TEST(a_packet_to_another_udp_port_is_left_alone)
{
	set_up();

	struct backend *backend = start();
	struct packet packet = make_packet(DIRECTION_TX, 27, false);
	uint8_t frame[CRAFT_FRAME_MAX];

	packet.udp_src_port = UDP_PORT_ROCE;
	craft_roce(&packet, CRAFT_FRAME_MAX, frame);
	packet_put16(frame + ETH_HEADER_SIZE + IPV4_HEADER_SIZE + UDP_DST_PORT, UDP_PORT_VXLAN);
	EXPECT(connectx_steer(DIRECTION_TX, frame));
	EXPECT_EQ(frame[ETH_HEADER_SIZE + IPV4_TOS], packet.tos);
	expect_counts(backend, (struct totals){0});
	stop(backend);
}

TEST(loopback_is_neither_coloured_nor_counted)
{
	set_up();
	config.count_rx = true;

	struct backend *backend = start();
	struct packet packet = make_packet(DIRECTION_TX, 26, false);

	packet.dst_mac = OWN_MAC;
	EXPECT(backend_mlx5.flip(backend, 1, &error));
	EXPECT_EQ(pass_packet(DIRECTION_TX, packet), 26);
	EXPECT_EQ(pass_packet(DIRECTION_RX, packet), 26);
	expect_counts(backend, (struct totals){0});
	stop(backend);
}

TEST(received_packets_are_counted_only_on_request_and_never_changed)
{
	for (int wanted = 0; wanted < 2; wanted++) {
		set_up();
		config.count_rx = wanted;

		struct backend *backend = start();
		uint64_t n = config.count_rx;

		EXPECT_EQ(backend->counts[DIRECTION_RX], wanted);
		EXPECT_EQ(pass(DIRECTION_RX, 26), 26);
		EXPECT_EQ(pass(DIRECTION_RX, 27), 27);
		EXPECT_EQ(pass(DIRECTION_RX, 48), 48);
		EXPECT_EQ(pass_packet(DIRECTION_RX, make_packet(DIRECTION_RX, 27, true)), 27);
		expect_counts(backend, (struct totals){.of[DIRECTION_RX] = {n, 2 * n}});
		stop(backend);
	}
}

TEST(count_only_changes_no_packet_and_needs_no_rewriting)
{
	set_up();
	config.count_only = true;
	connectx.cannot_rewrite = true;

	struct backend *backend = start();

	EXPECT_EQ(pass(DIRECTION_TX, 26), 26);
	EXPECT_EQ(pass(DIRECTION_TX, 26), 26);
	EXPECT_EQ(pass(DIRECTION_TX, 27), 27);
	expect_counts(backend, (struct totals){.of[DIRECTION_TX] = {2, 1}});
	stop(backend);
}

static struct totals on_wire;

static void pass_some_packets(void)
{
	static struct rng rng = {1};

	for (int i = 0; i < 8; i++) {
		enum direction direction = (enum direction)rng_below(&rng, 2);
		int sent = 26 + (int)rng_below(&rng, 2);
		int dscp = pass_packet(direction, make_packet(direction, sent, i % 2));

		if (EXPECT(dscp == 26 || dscp == 27))
			on_wire.of[direction][dscp - 26]++;
	}
}

TEST(counts_are_exact_with_packets_between_any_two_commands_of_a_flip)
{
	struct totals counted = {0};

	set_up();
	config.count_rx = true;

	struct backend *backend = start();
	unsigned tables_built = connectx.tables_built;

	on_wire = counted;
	connectx.after_command = pass_some_packets;
	for (int step = 0; step < 40; step++) {
		EXPECT(backend_mlx5.flip(backend, step / 2 % 2, &error));
		add_reading(backend, &counted);
	}
	connectx.after_command = NULL;
	add_reading(backend, &counted);

	EXPECT(on_wire.of[DIRECTION_TX][0] > 100 && on_wire.of[DIRECTION_TX][1] > 100);
	EXPECT(memcmp(&counted, &on_wire, sizeof counted) == 0);
	EXPECT_EQ(connectx.tables_built, tables_built);
	stop(backend);
}

TEST(no_packet_is_dropped_while_it_starts_stops_or_is_killed)
{
	set_up();
	config.count_rx = true;
	connectx.after_command = pass_some_packets;
	stop(start());

	struct backend *backend = start();

	EXPECT(backend_mlx5.flip(backend, 1, &error));
	if (fork() == 0) {
		connectx_kill();
		_exit(pass(DIRECTION_TX, 26) != 26 || CU_get_number_of_failures() > 0);
	}

	int status;

	EXPECT(wait(&status) > 0 && status == 0);
	stop(backend);
}

/* Returns whether the command that was to fail was reached. */
static bool run_until_failure(unsigned failing_command)
{
	struct backend_reading reading = {0};

	set_up();
	config.count_rx = true;
	connectx.failing_command = failing_command;
	connectx.after_command = pass_some_packets;
	error.text[0] = '\0';

	struct backend *backend = backend_mlx5.open(&config, &error);
	bool worked = backend && backend_mlx5.flip(backend, 1, &error) &&
	              backend_mlx5.read(backend, &reading, &error);

	if (backend)
		backend_mlx5.close(backend);
	array_free(&reading.counts);
	EXPECT_EQ(connectx_objects(), 0);
	EXPECT_EQ(worked, connectx.commands < failing_command);
	EXPECT(worked || strstr(error.text, "cannot") || strstr(error.text, "syndrome 0x5d0c1a"));
	return !worked;
}

TEST(whichever_command_fails_it_says_so_and_leaves_nothing_behind)
{
	unsigned command = 1;

	while (run_until_failure(command))
		command++;
	EXPECT(command > 30);
}

TEST(without_privilege_it_names_the_capability)
{
	set_up();
	connectx.unprivileged = true;
	EXPECT(!backend_mlx5.open(&config, &error));
	EXPECT_HAS(error.text, "CAP_NET_RAW");
	EXPECT_EQ(connectx_objects(), 0);
}

TEST(the_probe_installs_nothing_and_says_why_a_nic_does_not_suit)
{
	static const struct {
		struct connectx nic;
		bool suits;
		const char *reason;
	} cases[] = {
		{{0}, true, "colours and counts what it sends, and counts what it receives"},
		{{.absent = true}, false, "no device mlx5_0"},
		{{.other_vendor = true}, false, "no ConnectX"},
		{{.extra_ports = 1}, false, "2 ports"},
		{{.cannot_rewrite = true}, false, "cannot rewrite"},
		{{.cannot_steer[DIRECTION_TX] = true}, false, "cannot count in RDMA_TX"},
		{{.cannot_steer[DIRECTION_RX] = true}, false, "leave out --count-rx"},
	};

	for (size_t i = 0; i < LENGTH_OF(cases); i++) {
		set_up();
		config.count_rx = true;
		connectx = cases[i].nic;
		EXPECT_EQ(backend_mlx5.probe(&config, &error), cases[i].suits);
		EXPECT_HAS(error.text, cases[i].reason);
		EXPECT_EQ(connectx.tables_built + connectx_objects(), 0);
	}
}
