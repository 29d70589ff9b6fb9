/* The fake NIC's data path. */
#include <netinet/in.h>

#include "lib/wire/packet.h"
#include "tests/connectx/object.h"

static uint8_t *find_ip(uint8_t *frame)
{
	uint8_t *type = frame + ETH_TYPE;

	while (packet_get16(type) == ETH_TYPE_VLAN || packet_get16(type) == ETH_TYPE_QINQ)
		type += VLAN_TAG_SIZE;
	return type + 2;
}

static bool is_ipv4(const uint8_t *ip)
{
	return ip[0] >> 4 == 4;
}

/* Lays the frame's headers out as the kernel's fte_match_set_lyr_2_4. */
static void extract(uint8_t *frame, uint8_t fields[OUTER_HEADERS_SIZE])
{
	const uint8_t *ip = find_ip(frame);

	memcpy(fields + 0, frame + ETH_SRC, MAC_SIZE);
	memcpy(fields + 6, ip - 2, 2);
	memcpy(fields + 8, frame + ETH_DST, MAC_SIZE);
	fields[16] = ip[is_ipv4(ip) ? IPV4_PROTOCOL : IPV6_NEXT_HEADER];
	fields[17] = is_ipv4(ip) ? ip[IPV4_TOS] : (uint8_t)(packet_get16(ip) >> 4);
	if (fields[16] == IPPROTO_UDP)
		memcpy(fields + 28, ip + (is_ipv4(ip) ? IPV4_HEADER_SIZE : IPV6_HEADER_SIZE), 4);
}

static bool fits(const struct object *rule, const uint8_t fields[OUTER_HEADERS_SIZE])
{
	for (size_t i = 0; i < OUTER_HEADERS_SIZE; i++)
		if ((fields[i] & rule->matcher->match[i]) != rule->match[i])
			return false;
	return true;
}

static const struct object *find_rule(enum direction direction, uint8_t *frame)
{
	uint8_t fields[OUTER_HEADERS_SIZE] = {0};
	const struct object *best = NULL;

	extract(frame, fields);
	object_for_each (rule) {
		if (rule->kind != KIND_RULE || rule->matcher->direction != direction ||
		    !fits(rule, fields))
			continue;
		if (best && best->matcher->priority == rule->matcher->priority)
			object_abort(
				"a packet fits two rules of one priority, which have no order");
		if (!best || rule->matcher->priority < best->matcher->priority)
			best = rule;
	}
	return best;
}

static void set_dscp(uint8_t *ip, uint32_t dscp)
{
	if (!is_ipv4(ip)) {
		packet_put16(ip, (packet_get16(ip) & 0xf03fU) | dscp << 6);
		return;
	}

	uint32_t sum = 0;

	ip[IPV4_TOS] = (uint8_t)(dscp << 2 | (ip[IPV4_TOS] & 3));
	for (size_t i = 0; i < IPV4_HEADER_SIZE; i += 2)
		sum += i == IPV4_CHECKSUM ? 0 : packet_get16(ip + i);
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	packet_put16(ip + IPV4_CHECKSUM, ~sum);
}

static bool table_allows(const struct object *table)
{
	object_for_each (entry)
		if (entry->kind == KIND_ENTRY && entry->table == table)
			return entry->allows;
	return false;
}

bool connectx_steer(enum direction direction, uint8_t *frame)
{
	const struct object *rule = find_rule(direction, frame);

	if (!rule)
		return true;
	if (rule->rewrite)
		set_dscp(find_ip(frame), rule->rewrite->dscp);
	if (rule->counter)
		rule->counter->packets++;
	return !rule->table || table_allows(rule->table);
}
