#include "marker/nic.h"

#include <stdio.h>

#include "marker/netdev.h"

static bool has_name(const struct nic *nic, const char *name)
{
	array_for_each (member, &nic->members)
		if (strcmp(name, member->s) == 0)
			return true;
	array_for_each (gid, &nic->gids)
		if (strcmp(name, gid->netdev.s) == 0)
			return true;
	return strcmp(name, nic->netdev.s) == 0 || strcmp(name, nic->device) == 0;
}

static bool has_address(const struct nic *nic, const struct fabric *fabric, port_id port)
{
	array_for_each (gid, &nic->gids) {
		const id_list *owners = fabric_find_ip(fabric, &gid->ip);

		if (owners && id_list_has(owners, port))
			return true;
	}
	return false;
}

static struct nic *find_roce_port(const nic_list *found, const struct fabric *fabric, port_id port)
{
	array_for_each (nic, found)
		if (has_name(nic, fabric_port_short_name(fabric, port)))
			return nic;
	array_for_each (nic, found)
		if (has_address(nic, fabric, port))
			return nic;
	return NULL;
}

static bool find_interface(const char *name, struct nic *nic)
{
	/* By way of the index, so that an alternative name leads to the same lock. */
	if (strlen(name) >= IF_NAMESIZE || !if_indextoname(if_nametoindex(name), nic->netdev.s))
		return false;

	nic->offloaded = netdev_rests_on_rdma_hardware(nic->netdev.s);
	return true;
}

void nic_find_all(const struct fabric *fabric, node_id host, nic_list *nics, id_list *missing)
{
	nic_list found = {0};

	nic_discover(&found);
	array_for_each (port, &fabric->nodes.at[host].ports) {
		struct nic *roce = find_roce_port(&found, fabric, *port);
		struct nic plain = {0};

		if (roce) {
			array_push(&roce->ports, *port);
		} else if (find_interface(fabric_port_short_name(fabric, *port), &plain)) {
			array_push(&plain.ports, *port);
			array_push(nics, plain);
		} else {
			array_push(missing, *port);
		}
	}
	array_for_each (nic, &found) {
		if (nic->ports.n > 0)
			array_push(nics, *nic);
		else
			nic_free(nic);
	}
	array_free(&found);
}

struct netdev_name nic_port_netdev(const struct nic *nic, const struct fabric *fabric, port_id port)
{
	array_for_each (member, &nic->members)
		if (strcmp(member->s, fabric_port_short_name(fabric, port)) == 0)
			return *member;
	return nic->netdev;
}

struct nic_name nic_name(const struct nic *nic)
{
	struct nic_name name;

	if (nic->device[0])
		snprintf(name.s, sizeof name.s, "%s/%u (%s)", nic->device, nic->port_number,
		         nic->netdev.s);
	else
		snprintf(name.s, sizeof name.s, "%s", nic->netdev.s);
	return name;
}

void nic_free(struct nic *nic)
{
	array_free(&nic->members);
	array_free(&nic->gids);
	array_free(&nic->ports);
}

void nic_list_free(nic_list *nics)
{
	array_for_each (nic, nics)
		nic_free(nic);
	array_free(nics);
}
