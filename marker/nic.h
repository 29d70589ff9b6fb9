/*
 * The ports of this host that can carry RoCEv2, and the ports of the fabric file that they are.
 *
 * RDMA ports come from libibverbs (ibv_get_device_list, ibv_open_device, ibv_query_device,
 * ibv_query_port and ibv_query_gid_table, whose ndev_ifindex names the interface). What is stacked
 * on what comes from sysfs: class/net/IF/lower_* and class/net/IF/bonding/slaves.
 */
#pragma once

#include <net/if.h>

#include "lib/model/fabric.h"

#define NIC_DEVICE_NAME_SIZE 64

struct netdev_name {
	char s[IF_NAMESIZE];
};

/* A RoCEv2 entry of the port's GID table. */
struct nic_gid {
	uint32_t index;
	struct ip ip;
	struct netdev_name netdev; /* the port's own, or a VLAN on top of it */
};

struct nic {
	char device[NIC_DEVICE_NAME_SIZE]; /* "mlx5_0"; empty for an interface without RDMA */
	uint8_t port_number;               /* of the device, from 1 */
	uint32_t vendor_id;
	bool offloaded; /* hardware RoCE, whose packets never pass the kernel */

	struct netdev_name netdev;         /* below any VLAN; may be a bond */
	ARRAY(struct netdev_name) members; /* if it is a bond */
	ARRAY(struct nic_gid) gids;

	id_list ports; /* of the fabric; several where one device sends through a whole bond */
};

typedef ARRAY(struct nic) nic_list;

/* Appends every RoCE port of this host, without `ports`. A host without RDMA has none. */
void nic_discover(nic_list *nics);

/*
 * Appends a NIC for each of the host's ports in the fabric file that exists on this machine: a
 * RoCE port that has its name or address, or else the plain interface of that name. The ports
 * that it cannot find go to `missing`.
 */
void nic_find_all(const struct fabric *fabric, node_id host, nic_list *nics, id_list *missing);

/* The interface that is this port: a member of the NIC's bond, or else the NIC's own. */
struct netdev_name nic_port_netdev(const struct nic *nic, const struct fabric *fabric,
                                   port_id port);

/* For messages: "mlx5_0/1 (eth0)", or "eth0". */
struct nic_name {
	char s[NIC_DEVICE_NAME_SIZE + IF_NAMESIZE + 8];
};

struct nic_name nic_name(const struct nic *nic);

void nic_free(struct nic *nic);
void nic_list_free(nic_list *nics);
