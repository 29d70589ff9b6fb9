#include "marker/identity.h"

#include <ifaddrs.h>
#include <netinet/in.h>

typedef ARRAY(struct ip) ip_list;

/* Link-local and loopback addresses say nothing of which machine this is. */
static void add_address(const struct ifaddrs *entry, ip_list *addresses)
{
	const struct sockaddr_in *v4 = (const void *)entry->ifa_addr;
	const struct sockaddr_in6 *v6 = (const void *)entry->ifa_addr;
	struct ip ip;

	if (v4 && v4->sin_family == AF_INET && ntohl(v4->sin_addr.s_addr) >> 24 != IN_LOOPBACKNET) {
		array_push(addresses, ip_from_v4(&v4->sin_addr));
	} else if (v6 && v6->sin6_family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(&v6->sin6_addr) &&
	           !IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr)) {
		memcpy(&ip, &v6->sin6_addr, sizeof ip);
		array_push(addresses, ip);
	}
}

static ip_list list_addresses(const nic_list *nics)
{
	ip_list addresses = {0};
	struct ifaddrs *all;

	if (getifaddrs(&all) == 0) {
		for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next)
			add_address(entry, &addresses);
		freeifaddrs(all);
	}
	array_for_each (nic, nics)
		array_for_each (gid, &nic->gids)
			array_push(&addresses, gid->ip);
	return addresses;
}

static bool has_listed_address(const struct fabric *fabric, const struct node *host)
{
	array_for_each (port, &host->ports)
		if (fabric->ports.at[*port].has_ip)
			return true;
	return false;
}

enum identity identity_check(const struct fabric *fabric, node_id host, const nic_list *nics,
                             struct error *reason)
{
	const struct node *claimed = &fabric->nodes.at[host];
	ip_list addresses = list_addresses(nics);
	enum identity identity = IDENTITY_PLAUSIBLE;

	if (addresses.n > 0 && has_listed_address(fabric, claimed)) {
		identity = IDENTITY_DOUBTFUL;
		error_format(reason,
		             "this machine has none of %s's addresses; check --node, or its cable "
		             "may be blamed",
		             claimed->name);
	}
	array_for_each (address, &addresses) {
		const id_list *ports = fabric_find_ip(fabric, address);
		const struct node *owner = ports ? fabric_port_node(fabric, ports->at[0]) : NULL;

		if (owner == claimed) {
			identity = IDENTITY_PLAUSIBLE;
			break;
		}
		if (owner) {
			identity = IDENTITY_WRONG;
			error_format(
				reason,
				"this machine has %s's address %s and none of %s's; give --node %s",
				owner->name, ip_text(address).s, claimed->name, owner->name);
		}
	}
	array_free(&addresses);
	return identity;
}
