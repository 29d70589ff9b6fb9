#include "marker/check/sniffer.h"

#include <errno.h>
#include <linux/if_ether.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netpacket/packet.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/wire/packet.h"

#define BATCH 256
#define HEADERS_MAX 128 /* two tags, IPv4 with options, UDP and the opcode fit */
#define NOT_ROCE (-1)

int sniffer_open(const char *netdev, struct error *error)
{
	struct sockaddr_ll address = {
		.sll_family = AF_PACKET,
		.sll_protocol = htons(ETH_P_ALL),
		.sll_ifindex = (int)if_nametoindex(netdev),
	};
	/* With protocol 0 it hears nothing, of any interface, until it is bound. */
	int fd = address.sll_ifindex ? socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0) : -1;

	if (fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof address) == 0)
		return fd;

	error_format(error, "cannot watch %s: %s", netdev,
	             errno == EPERM ? "that needs CAP_NET_RAW" : strerror(errno));
	if (fd >= 0)
		close(fd);
	return -1;
}

/* What the frame lacks of HEADERS_MAX is zero, so no offset here needs a check. */
static int roce_dscp(const uint8_t frame[HEADERS_MAX])
{
	const uint8_t *ip = frame + ETH_HEADER_SIZE;
	const uint8_t *udp;
	int dscp;

	for (int tags = 0; tags < 2; tags++)
		if (packet_get16(ip - 2) == ETH_TYPE_VLAN || packet_get16(ip - 2) == ETH_TYPE_QINQ)
			ip += VLAN_TAG_SIZE;

	if (packet_get16(ip - 2) == ETH_TYPE_IPV4 && ip[IPV4_PROTOCOL] == IPPROTO_UDP &&
	    !(packet_get16(ip + IPV4_FRAGMENT) & IPV4_FRAGMENT_MASK)) {
		udp = ip + (size_t)(ip[0] & 0x0f) * 4;
		dscp = ip[IPV4_TOS] >> 2;
	} else if (packet_get16(ip - 2) == ETH_TYPE_IPV6 && ip[IPV6_NEXT_HEADER] == IPPROTO_UDP) {
		udp = ip + IPV6_HEADER_SIZE;
		dscp = packet_get16(ip) >> 6 & DSCP_MAX;
	} else {
		return NOT_ROCE;
	}
	if (packet_get16(udp + UDP_DST_PORT) != UDP_PORT_ROCE ||
	    udp[UDP_HEADER_SIZE + BTH_OPCODE] == BTH_CNP)
		return NOT_ROCE;
	return dscp;
}

void sniffer_drain(int fd, uint64_t by_dscp[DSCP_MAX + 1])
{
	for (int i = 0; i < BATCH; i++) {
		uint8_t frame[HEADERS_MAX] = {0};

		if (recv(fd, frame, sizeof frame, MSG_DONTWAIT) < 0)
			return;

		int dscp = roce_dscp(frame);

		if (dscp != NOT_ROCE)
			by_dscp[dscp]++;
	}
}
