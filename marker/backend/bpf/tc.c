#include "marker/backend/bpf/tc.h"

#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <string.h>

#include "marker/netlink.h"

struct search {
	int ifindex;
	bool found;
};

static int note_clsact(const struct nlmsghdr *message, void *context)
{
	const struct tcmsg *qdisc = mnl_nlmsg_get_payload(message);
	const struct nlattr *kind = mnl_nlmsg_get_payload_offset(message, sizeof *qdisc);
	struct search *search = context;

	/* The kind is always a qdisc's first attribute. */
	if (qdisc->tcm_ifindex == search->ifindex && mnl_attr_get_type(kind) == TCA_KIND &&
	    strcmp(mnl_attr_get_str(kind), "clsact") == 0)
		search->found = true;
	return MNL_CB_OK;
}

static int note_any(const struct nlmsghdr *message, void *context)
{
	struct search *search = context;

	(void)message;
	search->found = true;
	return MNL_CB_OK;
}

static bool dump(uint16_t type, uint32_t parent, mnl_cb_t note, struct search *search)
{
	struct netlink_request request;
	struct tcmsg *scope = netlink_start(&request, type, NLM_F_DUMP, sizeof *scope);

	scope->tcm_ifindex = search->ifindex;
	scope->tcm_parent = parent;
	return netlink_ask(&request, note, search);
}

bool tc_has_clsact(int ifindex)
{
	struct search search = {ifindex};

	return dump(RTM_GETQDISC, 0, note_clsact, &search) && search.found;
}

bool tc_has_filters(int ifindex)
{
	struct search search = {ifindex};

	return !dump(RTM_GETTFILTER, TC_H_MAKE(TC_H_CLSACT, TC_H_MIN_INGRESS), note_any, &search) ||
	       !dump(RTM_GETTFILTER, TC_H_MAKE(TC_H_CLSACT, TC_H_MIN_EGRESS), note_any, &search) ||
	       search.found;
}
