#include <libmnl/libmnl.h>
#include <linux/dcbnl.h>
#include <linux/rtnetlink.h>

#include "marker/priority.h"
#include "tests/unit/test.h"

/* As the kernel answers DCB_CMD_IEEE_GET. */
static struct priority_map parse_entries(const struct dcb_app *entries, size_t n)
{
	_Alignas(struct nlmsghdr) char buffer[512] = {0};
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
	struct priority_map map;

	message->nlmsg_type = RTM_GETDCB;
	mnl_nlmsg_put_extra_header(message, sizeof(struct dcbmsg));
	mnl_attr_put_strz(message, DCB_ATTR_IFNAME, "eth0");

	struct nlattr *ieee = mnl_attr_nest_start(message, DCB_ATTR_IEEE);
	struct nlattr *table = mnl_attr_nest_start(message, DCB_ATTR_IEEE_APP_TABLE);

	for (size_t i = 0; i < n; i++)
		mnl_attr_put(message, DCB_ATTR_IEEE_APP, sizeof *entries, &entries[i]);
	mnl_attr_nest_end(message, table);
	mnl_attr_nest_end(message, ieee);
	priority_parse(message, message->nlmsg_len, &map);
	return map;
}

TEST(dcb_entries_override_the_default_map)
{
	struct priority_map map =
		parse_entries(&(struct dcb_app){IEEE_8021QAZ_APP_SEL_DSCP, 5, 26}, 1);

	EXPECT(map.from_dcb);
	EXPECT_EQ(map.of_dscp[26], 5);
	EXPECT_EQ(map.of_dscp[27], 3);
}

TEST(entries_for_anything_but_a_dscp_are_passed_over)
{
	static const struct dcb_app entries[] = {
		{IEEE_8021QAZ_APP_SEL_DGRAM, 5, 26},
		{IEEE_8021QAZ_APP_SEL_DSCP, 5, DSCP_MAX + 1},
	};
	struct priority_map map = parse_entries(entries, LENGTH_OF(entries));

	EXPECT(!map.from_dcb);
	EXPECT_EQ(map.of_dscp[26], 3);
}

TEST(two_dscps_of_different_priorities_are_refused)
{
	const struct nic nic = {.offloaded = true, .netdev = {"lo"}};
	struct error error;

	EXPECT(priority_check(&nic, &(struct marking){1000, {26, 27}}, &error));
	REQUIRE(!priority_check(&nic, &(struct marking){1000, {26, 34}}, &error));
	EXPECT_HAS(error.text, "DSCP 26 to priority 3 and DSCP 34 to priority 4");
	EXPECT_HAS(error.text, "dcb app replace dev lo dscp-prio 34:3");
}
