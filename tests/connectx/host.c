/*
 * For LD_PRELOAD: the kernel around the fake NIC, as far as the marker meets it outside sysfs.
 *
 *   FAKE_NETDEV            the name of the NIC's interface
 *   FAKE_NIC               "no-steering" or "other-vendor"
 *   FAKE_READ_ONLY         complain at exit if any rule was installed
 *   FAKE_CLOCK_ERROR_US    the clock's maximum error; without it, it is not synchronised
 *   FAKE_PRIORITIES        a digit for each DSCP from 0 on; without it, there is no DSCP map
 *   FAKE_TRAFFIC_PRIORITY  the priority whose counter RDMA traffic raises; without it, none runs
 *
 * A file named fake-optional-counter in the working directory names one that is switched on.
 */
#include <dlfcn.h>
#include <libmnl/libmnl.h>
#include <linux/dcbnl.h>
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <rdma/rdma_netlink.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/timex.h>

#include "tests/connectx/connectx.h"

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))
#define GET_STATUS RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_STAT_GET_STATUS)
#define N_STATISTICS 9 /* a counter for each priority, then the one for RDMA */

static const char *setting(const char *name)
{
	const char *value = getenv(name);

	return value ? value : "";
}

__attribute__((constructor)) static void choose_nic(void)
{
	connectx.cannot_steer[DIRECTION_TX] = strcmp(setting("FAKE_NIC"), "no-steering") == 0;
	connectx.other_vendor = strcmp(setting("FAKE_NIC"), "other-vendor") == 0;
}

__attribute__((destructor)) static void inspect_nic(void)
{
	if (connectx_objects() > 0)
		fprintf(stderr, "fake ConnectX: %zu objects were left behind\n",
		        connectx_objects());
	if (*setting("FAKE_READ_ONLY") && connectx.tables_built > 0)
		fprintf(stderr, "fake ConnectX: rules were installed\n");
}

char *if_indextoname(unsigned ifindex, char ifname[IF_NAMESIZE])
{
	if (ifindex != CONNECTX_IFINDEX)
		return REAL(if_indextoname)(ifindex, ifname);
	snprintf(ifname, IF_NAMESIZE, "%s", setting("FAKE_NETDEV"));
	return ifname;
}

int adjtimex(struct timex *ntx)
{
	const char *error_us = setting("FAKE_CLOCK_ERROR_US");

	if (ntx->modes != 0)
		abort();
	ntx->maxerror = strtol(error_us, NULL, 10);
	return *error_us ? TIME_OK : TIME_ERROR;
}

/* Ethtool. Each reading finds 1,000 more packets. */

static void name_statistics(struct ethtool_gstrings *names)
{
	char(*name)[ETH_GSTRING_LEN] = (void *)names->data;

	names->len = N_STATISTICS;
	for (int i = 0; i < N_STATISTICS - 1; i++)
		snprintf(name[i], sizeof *name, "tx_prio%d_packets", i);
	snprintf(name[N_STATISTICS - 1], sizeof *name, "tx_vport_rdma_unicast_packets");
}

static void read_statistics(struct ethtool_stats *values)
{
	static uint64_t packets[N_STATISTICS] = {7000, 0, 0, 9000, [N_STATISTICS - 1] = 12000};
	const char *priority = setting("FAKE_TRAFFIC_PRIORITY");

	packets[0] += 50; /* TCP */
	if (*priority) {
		packets[*priority - '0'] += 1000;
		packets[N_STATISTICS - 1] += 1000;
	}
	values->n_stats = N_STATISTICS;
	memcpy(values->data, packets, sizeof packets);
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list args;

	va_start(args, request);

	struct ifreq *interface = va_arg(args, struct ifreq *);

	va_end(args);
	if (request != SIOCETHTOOL || strcmp(interface->ifr_name, setting("FAKE_NETDEV")) != 0)
		return REAL(ioctl)(fd, request, interface);

	void *data = interface->ifr_data;
	uint32_t command = *(uint32_t *)data;

	if (command == ETHTOOL_GDRVINFO)
		((struct ethtool_drvinfo *)data)->n_stats = N_STATISTICS;
	else if (command == ETHTOOL_GSTRINGS)
		name_statistics(data);
	else if (command == ETHTOOL_GSTATS)
		read_statistics(data);
	else
		return REAL(ioctl)(fd, request, interface);
	return 0;
}

/* Netlink. Two requests are answered here, and never reach the kernel. */

static uint16_t pending_request;

static void answer_dcb(struct nlmsghdr *message)
{
	const char *priorities = setting("FAKE_PRIORITIES");

	mnl_nlmsg_put_extra_header(message, sizeof(struct dcbmsg));

	struct nlattr *ieee = mnl_attr_nest_start(message, DCB_ATTR_IEEE);
	struct nlattr *table = mnl_attr_nest_start(message, DCB_ATTR_IEEE_APP_TABLE);

	for (uint16_t dscp = 0; priorities[dscp]; dscp++) {
		struct dcb_app entry = {IEEE_8021QAZ_APP_SEL_DSCP,
		                        (uint8_t)(priorities[dscp] - '0'), dscp};

		mnl_attr_put(message, DCB_ATTR_IEEE_APP, sizeof entry, &entry);
	}
	mnl_attr_nest_end(message, table);
	mnl_attr_nest_end(message, ieee);
}

static void answer_status(struct nlmsghdr *message)
{
	static const char *const names[] = {"out_of_sequence", "cc_rx_ce_pkts", "cc_tx_cnp_pkts",
	                                    "rdma_tx_packets"};
	struct nlattr *table = mnl_attr_nest_start(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTERS);
	FILE *file = fopen("fake-optional-counter", "r");
	char on[64] = "";

	if (file) {
		if (fgets(on, sizeof on, file))
			on[strcspn(on, "\n")] = '\0';
		fclose(file);
	}
	for (uint32_t i = 0; i < LENGTH_OF(names); i++) {
		struct nlattr *entry =
			mnl_attr_nest_start(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY);

		mnl_attr_put_strz(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME, names[i]);
		mnl_attr_put_u32(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_INDEX, i);
		if (i > 0) /* the first is not optional */
			mnl_attr_put_u8(message, RDMA_NLDEV_ATTR_STAT_HWCOUNTER_DYNAMIC,
			                strcmp(names[i], on) == 0);
		mnl_attr_nest_end(message, entry);
	}
	mnl_attr_nest_end(message, table);
}

struct mnl_socket *mnl_socket_open2(int bus, int flags)
{
	/* The real kernel may have no RDMA at all. */
	return REAL(mnl_socket_open2)(bus == NETLINK_RDMA ? NETLINK_ROUTE : bus, flags);
}

ssize_t mnl_socket_sendto(const struct mnl_socket *nl, const void *req, size_t siz)
{
	uint16_t type = ((const struct nlmsghdr *)req)->nlmsg_type;

	pending_request = type == RTM_GETDCB || type == GET_STATUS ? type : 0;
	return pending_request ? (ssize_t)siz : REAL(mnl_socket_sendto)(nl, req, siz);
}

ssize_t mnl_socket_recvfrom(const struct mnl_socket *nl, void *buf, size_t siz)
{
	if (!pending_request)
		return REAL(mnl_socket_recvfrom)(nl, buf, siz);

	struct nlmsghdr *message = mnl_nlmsg_put_header(buf);

	message->nlmsg_type = pending_request;
	(pending_request == RTM_GETDCB ? answer_dcb : answer_status)(message);

	struct nlmsghdr *ack = mnl_nlmsg_put_header(mnl_nlmsg_get_payload_tail(message));

	ack->nlmsg_type = NLMSG_ERROR;
	mnl_nlmsg_put_extra_header(ack, sizeof(struct nlmsgerr));
	return message->nlmsg_len + ack->nlmsg_len;
}
