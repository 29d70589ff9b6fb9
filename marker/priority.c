#include "marker/priority.h"

#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>

#include "lib/base/log.h"
#include "marker/netlink.h"

static int take_entry(const struct nlattr *attribute, void *context)
{
	struct priority_map *map = context;
	struct dcb_app entry;

	if (mnl_attr_get_type(attribute) != DCB_ATTR_IEEE_APP ||
	    mnl_attr_get_payload_len(attribute) < sizeof entry)
		return MNL_CB_OK;

	memcpy(&entry, mnl_attr_get_payload(attribute), sizeof entry);
	if (entry.selector == IEEE_8021QAZ_APP_SEL_DSCP && entry.protocol <= DSCP_MAX) {
		map->from_dcb = true;
		map->of_dscp[entry.protocol] = entry.priority;
	}
	return MNL_CB_OK;
}

static int take_table(const struct nlattr *attribute, void *map)
{
	if (mnl_attr_get_type(attribute) != DCB_ATTR_IEEE_APP_TABLE)
		return MNL_CB_OK;
	return mnl_attr_parse_nested(attribute, take_entry, map);
}

static int take_ieee(const struct nlattr *attribute, void *map)
{
	if (mnl_attr_get_type(attribute) != DCB_ATTR_IEEE)
		return MNL_CB_OK;
	return mnl_attr_parse_nested(attribute, take_table, map);
}

static void set_default(struct priority_map *map)
{
	map->from_dcb = false;
	for (uint8_t dscp = 0; dscp <= DSCP_MAX; dscp++)
		map->of_dscp[dscp] = dscp >> 3;
}

void priority_parse(const void *message, size_t size, struct priority_map *map)
{
	const struct nlmsghdr *header = message;

	set_default(map);
	if (mnl_nlmsg_ok(header, (int)size) && header->nlmsg_type == RTM_GETDCB)
		mnl_attr_parse(header, sizeof(struct dcbmsg), take_ieee, map);
}

static int take_answer(const struct nlmsghdr *message, void *map)
{
	priority_parse(message, message->nlmsg_len, map);
	return MNL_CB_OK;
}

/* An interface without DCB refuses the question, and keeps the default. */
void priority_read(const char *netdev, struct priority_map *map)
{
	struct netlink_request request;
	struct dcbmsg *dcb = netlink_start(&request, RTM_GETDCB, 0, sizeof *dcb);

	dcb->cmd = DCB_CMD_IEEE_GET;
	mnl_attr_put_strz(&request.header, DCB_ATTR_IFNAME, netdev);
	set_default(map);
	netlink_ask(&request, take_answer, map);
}

static bool check_netdev(const struct nic *nic, const char *netdev, const uint8_t dscp[2],
                         struct error *error)
{
	struct priority_map map;

	priority_read(netdev, &map);
	if (map.of_dscp[dscp[0]] == map.of_dscp[dscp[1]])
		return true;
	if (map.from_dcb || nic->offloaded)
		return error_set(
			error,
			"%s maps DSCP %u to priority %u and DSCP %u to priority %u, so "
			"marking would move traffic between queues; choose two DSCPs of one "
			"priority, or run: dcb app replace dev %s dscp-prio %u:%u",
			netdev, dscp[0], map.of_dscp[dscp[0]], dscp[1], map.of_dscp[dscp[1]],
			netdev, dscp[1], map.of_dscp[dscp[0]]);

	log_warning("%s has no priority map, but by default NICs and switches give DSCP %u and %u "
	            "different priorities; make sure that they share a queue on every hop",
	            netdev, dscp[0], dscp[1]);
	return true;
}

bool priority_check(const struct nic *nic, const struct marking *marking, struct error *error)
{
	array_for_each (member, &nic->members)
		if (!check_netdev(nic, member->s, marking->dscp, error))
			return false;
	return nic->members.n > 0 || check_netdev(nic, nic->netdev.s, marking->dscp, error);
}
