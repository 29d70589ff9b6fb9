/*
 * The tc programs. Both count RoCEv2 packets exactly as the collector would, and the one at egress
 * colours them first. Neither ever decides a packet's fate.
 *
 * Packets are read and written through helpers. Writing in place would make the kernel copy every
 * cloned packet that passes, RoCE or not, and drop it if memory were short.
 */
#include <stdbool.h>

#include <linux/bpf.h>
#include <linux/in.h>
#include <linux/in6.h>
#include <linux/pkt_cls.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#include "lib/wire/packet.h"
#include "marker/backend/bpf/program.h"

#define VLAN_TAGS_MAX 3
#define IPV6_EXTENSIONS_MAX 4
#define IPV4_MAPPED bpf_htonl(0xffff)
#define NEXT_FILTER TC_ACT_UNSPEC

/* Where the DSCP lies in the first 16 bits of each IP header. */
#define IPV4_DSCP_SHIFT 2
#define IPV6_DSCP_SHIFT 6
#define DSCP_MASK 0x3fU

volatile struct program_control control;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1); /* the daemon sets it */
	__type(key, struct program_flow);
	__type(value, struct program_totals);
} flows SEC(".maps");

struct roce {
	union {
		uint8_t bytes[IPV6_HEADER_SIZE];
		uint16_t halves[IPV6_HEADER_SIZE / 2];
		uint32_t words[IPV6_HEADER_SIZE / 4];
	} header;
	struct program_flow flow;
	uint32_t ip;  /* offset in the frame */
	uint32_t udp; /* likewise */
	uint32_t ip_length;
	uint32_t dscp;
	bool ipv6;
	bool cnp;
};

static __always_inline bool load(struct __sk_buff *skb, uint32_t offset, void *to, uint32_t size)
{
	return bpf_skb_load_bytes(skb, offset, to, size) == 0;
}

static __always_inline uint32_t get16(const struct roce *roce, uint32_t offset)
{
	return bpf_ntohs(roce->header.halves[offset / 2]);
}

static __always_inline bool parse_ipv4(struct __sk_buff *skb, struct roce *roce)
{
	const uint8_t *header = roce->header.bytes;
	const uint32_t *words = roce->header.words;

	if (!load(skb, roce->ip, &roce->header, IPV4_HEADER_SIZE))
		return false;

	uint32_t header_size = (header[0] & 0x0fU) * 4;

	if (header[IPV4_PROTOCOL] != IPPROTO_UDP || header[0] >> 4 != 4 ||
	    header_size < IPV4_HEADER_SIZE || get16(roce, IPV4_FRAGMENT) & IPV4_FRAGMENT_MASK)
		return false;

	roce->flow = (struct program_flow){{0, 0, IPV4_MAPPED, words[IPV4_SRC / 4]},
	                                   {0, 0, IPV4_MAPPED, words[IPV4_DST / 4]}};
	roce->udp = roce->ip + header_size;
	roce->ip_length = get16(roce, IPV4_TOTAL_LENGTH);
	roce->dscp = get16(roce, 0) >> IPV4_DSCP_SHIFT & DSCP_MASK;
	roce->ipv6 = false;
	return true;
}

static __always_inline bool parse_ipv6(struct __sk_buff *skb, struct roce *roce)
{
	if (!load(skb, roce->ip, &roce->header, IPV6_HEADER_SIZE) ||
	    roce->header.bytes[0] >> 4 != 6)
		return false;

	struct {
		uint8_t next_header;
		uint8_t length;
	} link = {roce->header.bytes[IPV6_NEXT_HEADER], 0};

	roce->udp = roce->ip + IPV6_HEADER_SIZE;
	for (int i = 0; i < IPV6_EXTENSIONS_MAX; i++) {
		if (link.next_header != IPPROTO_HOPOPTS && link.next_header != IPPROTO_ROUTING &&
		    link.next_header != IPPROTO_DSTOPTS)
			break;
		if (!load(skb, roce->udp, &link, sizeof link))
			return false;
		roce->udp += (link.length + 1U) * 8;
	}

	__builtin_memcpy(&roce->flow, &roce->header.words[IPV6_SRC / 4], sizeof roce->flow);
	roce->ip_length = IPV6_HEADER_SIZE + get16(roce, IPV6_PAYLOAD_LENGTH);
	roce->dscp = get16(roce, 0) >> IPV6_DSCP_SHIFT & DSCP_MASK;
	roce->ipv6 = true;
	return link.next_header == IPPROTO_UDP;
}

static __always_inline bool parse_ip(struct __sk_buff *skb, struct roce *roce)
{
	uint16_t type;

	roce->ip = ETH_HEADER_SIZE;
	for (int tags = 0; tags <= VLAN_TAGS_MAX; tags++, roce->ip += VLAN_TAG_SIZE) {
		if (!load(skb, roce->ip - (uint32_t)sizeof type, &type, sizeof type))
			break;
		if (type == bpf_htons(ETH_TYPE_IPV4))
			return parse_ipv4(skb, roce);
		if (type == bpf_htons(ETH_TYPE_IPV6))
			return parse_ipv6(skb, roce);
		if (type != bpf_htons(ETH_TYPE_VLAN) && type != bpf_htons(ETH_TYPE_QINQ) &&
		    type != bpf_htons(ETH_TYPE_QINQ_OLD))
			break;
	}
	return false;
}

static __always_inline bool parse(struct __sk_buff *skb, struct roce *roce)
{
	uint8_t udp[UDP_HEADER_SIZE + BTH_OPCODE + 1] = {0};

	if (!parse_ip(skb, roce) || roce->ip_length < roce->udp - roce->ip + UDP_HEADER_SIZE)
		return false;
	/* An empty datagram has no opcode, and other taps still count it. */
	if (!load(skb, roce->udp, udp, sizeof udp) && !load(skb, roce->udp, udp, UDP_HEADER_SIZE))
		return false;
	roce->cnp = udp[UDP_HEADER_SIZE + BTH_OPCODE] == BTH_CNP;
	return packet_get16(udp + UDP_DST_PORT) == UDP_PORT_ROCE;
}

/* RFC 1624, equation 3. Ones' complement sums come out the same in either byte order. */
static __always_inline uint16_t mend_checksum(uint16_t checksum, uint16_t before, uint16_t after)
{
	uint32_t sum = (checksum ^ 0xffffU) + (before ^ 0xffffU) + after;

	sum = (sum & 0xffff) + (sum >> 16);
	return (uint16_t) ~(sum + (sum >> 16));
}

/* One write covers the DSCP and the IPv4 checksum, so a failure leaves the packet whole. */
static __always_inline void paint(struct __sk_buff *skb, struct roce *roce, uint32_t dscp)
{
	uint16_t *halves = roce->header.halves;
	uint32_t shift = roce->ipv6 ? IPV6_DSCP_SHIFT : IPV4_DSCP_SHIFT;
	uint16_t before = halves[0];

	halves[0] ^= bpf_htons((uint16_t)((roce->dscp ^ dscp) << shift));
	if (!roce->ipv6)
		halves[IPV4_CHECKSUM / 2] =
			mend_checksum(halves[IPV4_CHECKSUM / 2], before, halves[0]);
	if (bpf_skb_store_bytes(skb, roce->ip, halves, IPV4_CHECKSUM + 2, BPF_F_RECOMPUTE_CSUM) ==
	    0)
		roce->dscp = dscp;
}

static __always_inline uint32_t colour_of(const struct roce *roce)
{
	if (roce->dscp == control.dscp[0])
		return 0;
	return roce->dscp == control.dscp[1] ? 1 : PROGRAM_UNCOLOURED;
}

static __always_inline struct program_totals *find_totals(const struct program_flow *flow)
{
	struct program_totals *totals = bpf_map_lookup_elem(&flows, flow);

	if (totals)
		return totals;

	/* This fails if another CPU was first, and the flow is then there all the same. */
	bpf_map_update_elem(&flows, flow, &(struct program_totals){0}, BPF_NOEXIST);
	return bpf_map_lookup_elem(&flows, flow);
}

static __always_inline void count(struct __sk_buff *skb, const struct roce *roce, int direction)
{
	uint32_t colour = colour_of(roce);

	if (colour == PROGRAM_UNCOLOURED && roce->cnp)
		return;

	struct program_totals *totals = find_totals(&roce->flow);

	if (!totals) {
		__sync_fetch_and_add(&control.uncounted, 1);
		return;
	}

	/* With segmentation offload one buffer is several packets, each with these headers. */
	uint64_t packets = skb->gso_segs ?: 1;
	uint64_t headers = roce->udp - roce->ip + UDP_HEADER_SIZE;
	struct program_total *total = &totals->of[direction][colour];

	__sync_fetch_and_add(&total->packets, packets);
	__sync_fetch_and_add(&total->bytes, roce->ip_length + (packets - 1) * headers);
	if (colour == PROGRAM_UNCOLOURED)
		totals->other_dscp = roce->dscp;
}

int dyetrace_rx(struct __sk_buff *skb);
int dyetrace_tx(struct __sk_buff *skb);

SEC("tc") int dyetrace_rx(struct __sk_buff *skb)
{
	struct roce roce;

	if (parse(skb, &roce))
		count(skb, &roce, PROGRAM_RX);
	return NEXT_FILTER;
}

SEC("tc") int dyetrace_tx(struct __sk_buff *skb)
{
	struct roce roce;

	if (!parse(skb, &roce))
		return NEXT_FILTER;

	uint32_t colour = control.colour & 1;

	if (roce.dscp == control.dscp[colour ^ 1] && !roce.cnp &&
	    bpf_ktime_get_coarse_ns() < control.paint_until_ns)
		paint(skb, &roce, control.dscp[colour]);
	count(skb, &roce, PROGRAM_TX);
	return NEXT_FILTER;
}
