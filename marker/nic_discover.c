/* What libibverbs and sysfs say of this host's RoCE ports. */
#include <glob.h>
#include <infiniband/verbs.h>
#include <stdio.h>

#include "lib/base/log.h"
#include "marker/netdev.h"
#include "marker/nic.h"
#include "marker/sysfs.h"

#define LOWER_PREFIX "lower_"

static bool is_bond(const struct netdev_name *netdev)
{
	return sysfs_exists(sysfs_path("class/net/%s/bonding", netdev->s).s);
}

/* Steps from a VLAN, or the like, to the one interface that carries it. */
static bool step_down(struct netdev_name *netdev)
{
	glob_t links;

	if (is_bond(netdev) ||
	    glob(sysfs_path("class/net/%s/" LOWER_PREFIX "*", netdev->s).s, 0, NULL, &links) != 0)
		return false;

	bool single = links.gl_pathc == 1;

	if (single)
		snprintf(netdev->s, sizeof netdev->s, "%s",
		         basename(links.gl_pathv[0]) + strlen(LOWER_PREFIX));
	globfree(&links);
	return single;
}

static void read_stack(struct nic *nic)
{
	char names[1024];
	char *rest;

	for (int depth = 0; depth < NETDEV_DEPTH_MAX && step_down(&nic->netdev); depth++)
		continue;
	if (!sysfs_read(sysfs_path("class/net/%s/bonding/slaves", nic->netdev.s).s, names,
	                sizeof names))
		return;
	for (char *name = strtok_r(names, " ", &rest); name; name = strtok_r(NULL, " ", &rest)) {
		struct netdev_name member;

		snprintf(member.s, sizeof member.s, "%s", name);
		array_push(&nic->members, member);
	}
}

typedef ARRAY(struct ibv_gid_entry) gid_table;

static void read_gid_table(struct ibv_context *context, int n_ports, gid_table *table)
{
	size_t room = 0;

	for (int number = 1; number <= n_ports; number++) {
		struct ibv_port_attr port;

		if (ibv_query_port(context, (uint8_t)number, &port) == 0)
			room += (size_t)port.gid_tbl_len;
	}
	if (room == 0)
		return;
	array_reserve(table, room);

	ssize_t n = ibv_query_gid_table(context, table->at, room, 0);

	table->n = (size_t)MAX(n, 0);
}

static void take_gids(struct nic *nic, const gid_table *table)
{
	array_for_each (entry, table) {
		struct nic_gid gid = {.index = entry->gid_index};

		if (entry->port_num != nic->port_number ||
		    entry->gid_type != IBV_GID_TYPE_ROCE_V2 ||
		    !if_indextoname(entry->ndev_ifindex, gid.netdev.s))
			continue;
		memcpy(gid.ip.bytes, entry->gid.raw, sizeof gid.ip.bytes);
		array_push(&nic->gids, gid);
	}
}

/* Only Soft-RoCE has a "parent", the interface through which it sends. */
static bool is_software(const char *device)
{
	return sysfs_exists(sysfs_path("class/infiniband/%s/parent", device).s);
}

static void add_ports(nic_list *nics, const char *device, struct ibv_context *context)
{
	struct ibv_device_attr attributes;
	gid_table table = {0};

	if (ibv_query_device(context, &attributes) != 0)
		return;

	read_gid_table(context, attributes.phys_port_cnt, &table);
	for (int number = 1; number <= attributes.phys_port_cnt; number++) {
		struct nic nic = {.port_number = (uint8_t)number,
		                  .vendor_id = attributes.vendor_id,
		                  .offloaded = !is_software(device)};

		take_gids(&nic, &table);
		if (nic.gids.n == 0) /* InfiniBand, iWARP, or RoCE switched off */
			continue;
		snprintf(nic.device, sizeof nic.device, "%s", device);
		nic.netdev = nic.gids.at[0].netdev;
		read_stack(&nic);
		array_push(nics, nic);
	}
	array_free(&table);
}

void nic_discover(nic_list *nics)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);

	if (!devices)
		return;
	for (struct ibv_device **device = devices; *device; device++) {
		const char *name = ibv_get_device_name(*device);
		struct ibv_context *context = ibv_open_device(*device);

		if (!context) {
			log_warning("%s: cannot open it: %s; is /dev/infiniband there?", name,
			            strerror(errno));
			continue;
		}
		add_ports(nics, name, context);
		ibv_close_device(context);
	}
	ibv_free_device_list(devices);
}
