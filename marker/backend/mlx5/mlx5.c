/*
 * A sent packet meets the first rule that fits, in three tables:
 *
 *   LOOPBACK   to this NIC's own MAC       pass: it never reaches the cable
 *   RECOLOUR   in the other colour         set the present colour, count it as that, pass
 *   COUNT      in either colour, DSCP 0    count it as it is, pass
 *
 * A flip changes RECOLOUR alone. Since the rule that decides a packet's colour also counts it,
 * counts are exact at every step of a flip, however long that takes. Received packets have the
 * same tables without RECOLOUR.
 */
#include "marker/backend/mlx5/mlx5.h"

#include <errno.h>

#include "marker/backend/mlx5/statistic.h"
#include "marker/backend/mlx5/table.h"
#include "marker/sysfs.h"

/* Each DSCP takes a counter and a firmware command per read, so only NCCL's default gets one. */
#define STRAY_DSCP 0
#define NO_COLOUR (-1)

enum priority {
	PRIORITY_LOOPBACK,
	PRIORITY_RECOLOUR,
	PRIORITY_COUNT,
};

/* One direction. */
struct lane {
	struct table loopback;
	struct table count;
	struct devx_counter counters[BACKEND_UNCOLOURED + 1]; /* by colour */
};

struct mlx5 {
	struct backend backend;
	const struct nic *nic;
	uint8_t dscp[BACKEND_UNCOLOURED + 1]; /* by colour */

	struct ibv_context *context;
	struct devx_inlet inlet;
	struct lane lanes[2]; /* by direction */

	struct table recolour;
	struct ibv_flow_action *rewrites[2]; /* by the colour that they give */
	int colour;
};

static bool check_statistics(const struct nic *nic, struct ibv_context *context, bool count_rx,
                             struct error *error)
{
	const bool counted[2] = {[DIRECTION_RX] = count_rx, [DIRECTION_TX] = true};

	return statistic_check(nic, ibv_get_device_index(context->device), counted, error);
}

static bool check_device(const struct backend_config *config, struct ibv_context *context,
                         struct error *error)
{
	struct ibv_device_attr device;
	struct devx_abilities can[2];
	int code = ibv_query_device(context, &device);

	if (code != 0)
		return error_set(error, "cannot query the device: %s", strerror(code));
	if (device.phys_port_cnt > 1)
		return error_set(error,
		                 "the device has %u ports (switchdev or dual-port mode), and "
		                 "steering would count them all as one",
		                 device.phys_port_cnt);
	if (!devx_query_abilities(context, can, error))
		return false;
	if (!can[DIRECTION_TX].steers || !can[DIRECTION_TX].counts)
		return error_set(error, "the firmware cannot count in RDMA_TX steering; update it");
	if (!can[DIRECTION_TX].rewrites && !config->count_only)
		return error_set(error, "the firmware cannot rewrite headers in RDMA_TX steering; "
		                        "update it, or give --count-only");
	if (config->count_rx && (!can[DIRECTION_RX].steers || !can[DIRECTION_RX].counts))
		return error_set(error, "the firmware cannot count in RDMA_RX steering; "
		                        "leave out --count-rx");
	return check_statistics(config->nic, context, config->count_rx, error);
}

static bool mlx5_probe(const struct backend_config *config, struct error *reason)
{
	if (!config->nic->device[0])
		return error_set(reason, "it has no RDMA device");

	struct ibv_context *context = devx_open(config->nic->device, reason);

	if (!context)
		return false;

	bool suits = check_device(config, context, reason);

	ibv_close_device(context);
	if (suits)
		error_format(reason, "the NIC's flow steering %s what it sends%s",
		             config->count_only ? "counts" : "colours and counts",
		             config->count_rx ? ", and counts what it receives"
		                              : " (the cable from the ToR needs --count-rx)");
	return suits;
}

static bool add_own_mac(mac_list *macs, const struct netdev_name *netdev, struct error *error)
{
	struct sysfs_path path = sysfs_path("class/net/%s/address", netdev->s);
	char text[64];
	struct mac mac;

	if (!sysfs_read(path.s, text, sizeof text))
		return error_set(error, "%s: %s", path.s, strerror(errno));
	if (!mac_parse(text, &mac))
		return error_set(error, "%s: \"%s\" is no Ethernet address", path.s, text);
	array_for_each (known, macs)
		if (mac_equal(*known, mac))
			return true;
	array_push(macs, mac);
	return true;
}

/* A VLAN or macvlan interface may have a MAC of its own. */
static bool find_own_macs(const struct nic *nic, mac_list *macs, struct error *error)
{
	array_for_each (gid, &nic->gids)
		if (!add_own_mac(macs, &gid->netdev, error))
			return false;
	return add_own_mac(macs, &nic->netdev, error);
}

static const struct devx_inlet *inlet_for(const struct mlx5 *mlx5, enum direction direction)
{
	return direction == DIRECTION_RX ? &mlx5->inlet : NULL;
}

/* NCCL reads from itself to flush GPU memory. Counted as sent, that would look like a bad cable. */
static bool exempt_loopback(struct mlx5 *mlx5, enum direction direction, struct error *error)
{
	struct table *table = &mlx5->lanes[direction].loopback;
	struct table_actions pass = {.inlet = inlet_for(mlx5, direction)};
	mac_list macs = {0};
	bool done = find_own_macs(mlx5->nic, &macs, error) &&
	            table_create(table, mlx5->context, direction, PRIORITY_LOOPBACK,
	                         TABLE_BY_OWN_MAC, error);

	array_for_each (mac, &macs)
		done = done && table_add_mac(table, *mac, &pass, error);
	array_free(&macs);
	return done;
}

static bool count_colour(struct mlx5 *mlx5, enum direction direction, int colour,
                         struct error *error)
{
	struct lane *lane = &mlx5->lanes[direction];
	struct table_actions count = {.counter = &lane->counters[colour],
	                              .inlet = inlet_for(mlx5, direction)};

	return devx_counter_create(&lane->counters[colour], mlx5->context, error) &&
	       table_add_dscp(&lane->count, mlx5->dscp[colour], &count, error);
}

static bool start_counting(struct mlx5 *mlx5, enum direction direction, struct error *error)
{
	mlx5->backend.counts[direction] = true;
	return exempt_loopback(mlx5, direction, error) &&
	       table_create(&mlx5->lanes[direction].count, mlx5->context, direction, PRIORITY_COUNT,
	                    TABLE_BY_DSCP, error) &&
	       count_colour(mlx5, direction, 0, error) && count_colour(mlx5, direction, 1, error);
}

static bool start_counting_sent(struct mlx5 *mlx5, struct error *error)
{
	bool stray_is_colour = mlx5->dscp[0] == STRAY_DSCP || mlx5->dscp[1] == STRAY_DSCP;

	return start_counting(mlx5, DIRECTION_TX, error) &&
	       (stray_is_colour || count_colour(mlx5, DIRECTION_TX, BACKEND_UNCOLOURED, error));
}

/* After kill -9 the kernel destroys the newest object first, so the inlet outlives its rules. */
static bool start_counting_received(struct mlx5 *mlx5, struct error *error)
{
	return devx_inlet_create(&mlx5->inlet, mlx5->context, error) &&
	       start_counting(mlx5, DIRECTION_RX, error);
}

/* The new rules go in before the old come out: the kernel tears down a table that runs empty. */
static bool mlx5_flip(struct backend *backend, int colour, struct error *error)
{
	struct mlx5 *mlx5 = (struct mlx5 *)backend;
	struct table_actions recolour = {.rewrite = mlx5->rewrites[colour],
	                                 .counter = &mlx5->lanes[DIRECTION_TX].counters[colour]};
	size_t n_old = mlx5->recolour.rules.n;

	if (colour == mlx5->colour)
		return true;
	mlx5->colour = colour;
	return table_add_dscp(&mlx5->recolour, mlx5->dscp[!colour], &recolour, error) &&
	       table_remove_oldest(&mlx5->recolour, n_old, error);
}

static bool start_colouring(struct mlx5 *mlx5, struct error *error)
{
	for (int colour = 0; colour < 2; colour++) {
		mlx5->rewrites[colour] =
			table_create_rewrite(mlx5->context, mlx5->dscp[colour], error);
		if (!mlx5->rewrites[colour])
			return false;
	}
	return table_create(&mlx5->recolour, mlx5->context, DIRECTION_TX, PRIORITY_RECOLOUR,
	                    TABLE_BY_DSCP, error) &&
	       mlx5_flip(&mlx5->backend, 0, error);
}

static void close_lane(struct lane *lane)
{
	table_destroy(&lane->count);
	table_destroy(&lane->loopback);
	for (size_t colour = 0; colour < LENGTH_OF(lane->counters); colour++)
		devx_counter_destroy(&lane->counters[colour]);
}

static void mlx5_close(struct backend *backend)
{
	struct mlx5 *mlx5 = (struct mlx5 *)backend;

	table_destroy(&mlx5->recolour);
	for (int colour = 0; colour < 2; colour++)
		if (mlx5->rewrites[colour])
			ibv_destroy_flow_action(mlx5->rewrites[colour]);
	close_lane(&mlx5->lanes[DIRECTION_TX]);
	close_lane(&mlx5->lanes[DIRECTION_RX]);
	devx_inlet_destroy(&mlx5->inlet);
	if (mlx5->context)
		ibv_close_device(mlx5->context);
	free(mlx5);
}

static struct backend *mlx5_open(const struct backend_config *config, struct error *error)
{
	struct mlx5 *mlx5 = mem_zeroed(1, sizeof *mlx5);

	*mlx5 = (struct mlx5){
		.backend.type = &backend_mlx5,
		.nic = config->nic,
		.dscp = {config->marking.dscp[0], config->marking.dscp[1], STRAY_DSCP},
		.context = devx_open(config->nic->device, error),
		.colour = NO_COLOUR,
	};
	if (mlx5->context && check_device(config, mlx5->context, error) &&
	    start_counting_sent(mlx5, error) &&
	    (!config->count_rx || start_counting_received(mlx5, error)) &&
	    (config->count_only || start_colouring(mlx5, error)))
		return &mlx5->backend;

	mlx5_close(&mlx5->backend);
	return NULL;
}

/* Counters also hold octets, but of whole frames, whose tags we cannot tell from the IP length. */
static bool read_lane(struct mlx5 *mlx5, enum direction direction, struct backend_reading *reading,
                      struct error *error)
{
	for (int colour = 0; colour <= BACKEND_UNCOLOURED; colour++) {
		struct devx_counter *counter = &mlx5->lanes[direction].counters[colour];
		struct backend_count count = {direction, colour, mlx5->dscp[colour]};

		if (counter->object && !devx_counter_take(counter, &count.packets, error))
			return false;
		if (count.packets > 0)
			array_push(&reading->counts, count);
	}
	return true;
}

static bool mlx5_read(struct backend *backend, struct backend_reading *reading, struct error *error)
{
	struct mlx5 *mlx5 = (struct mlx5 *)backend;

	return read_lane(mlx5, DIRECTION_TX, reading, error) &&
	       read_lane(mlx5, DIRECTION_RX, reading, error) &&
	       check_statistics(mlx5->nic, mlx5->context, backend->counts[DIRECTION_RX], error);
}

const struct backend_type backend_mlx5 = {
	.name = "mlx5",
	.probe = mlx5_probe,
	.open = mlx5_open,
	.flip = mlx5_flip,
	.read = mlx5_read,
	.close = mlx5_close,
};
