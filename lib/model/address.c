#include "lib/model/address.h"

#include <arpa/inet.h>
#include <stdio.h>

#define BLANKS " \t\r\n"
#define HEX_DIGITS "0123456789abcdefABCDEF"

/* Copies `text` without the blanks around it. */
static bool trim(const char *text, char *out, size_t room)
{
	text += strspn(text, BLANKS);

	size_t length = strlen(text);

	while (length > 0 && strchr(BLANKS, text[length - 1]))
		length--;
	if (length >= room)
		return false;
	memcpy(out, text, length);
	out[length] = '\0';
	return true;
}

bool mac_parse(const char *text, struct mac *mac)
{
	char trimmed[24];
	size_t n_groups = 1;
	uint64_t value = 0;

	if (!trim(text, trimmed, sizeof trimmed))
		return false;
	for (const char *at = trimmed; *at; at++)
		n_groups += strchr(":-. ", *at) != NULL;
	if (MAC_SIZE % n_groups != 0)
		return false;

	size_t width = (size_t)2 * MAC_SIZE / n_groups;
	size_t narrowest = n_groups == MAC_SIZE ? 1 : width;
	const char *group = trimmed;

	for (size_t i = 0; i < n_groups; i++) {
		size_t length = strspn(group, HEX_DIGITS);

		if (length < narrowest || length > width || !strchr(":-. ", group[length]))
			return false;
		value = value << (4 * width) | strtoull(group, NULL, 16);
		group += length + 1;
	}
	for (int i = MAC_SIZE - 1; i >= 0; i--, value >>= 8)
		mac->bytes[i] = (uint8_t)value;
	return true;
}

struct word mac_text(struct mac mac)
{
	const uint8_t *b = mac.bytes;
	struct word word;

	snprintf(word.s, sizeof word.s, "%02x:%02x:%02x:%02x:%02x:%02x", b[0], b[1], b[2], b[3],
	         b[4], b[5]);
	return word;
}

bool ip_parse(const char *text, struct ip *ip)
{
	char trimmed[96];
	char *address = trimmed;
	struct in_addr v4;

	if (!trim(text, trimmed, sizeof trimmed))
		return false;

	char *prefix = strchr(address, '/');

	if (prefix) {
		size_t digits = strspn(prefix + 1, "0123456789");

		if (digits == 0 || digits > 3 || prefix[1 + digits] != '\0')
			return false;
		*prefix = '\0';
	}
	if (address[0] == '[' && address[strlen(address) - 1] == ']') {
		address[strlen(address) - 1] = '\0';
		address++;
	}
	if (inet_pton(AF_INET, address, &v4) == 1) {
		*ip = ip_from_v4(&v4);
		return true;
	}
	address[strcspn(address, "%")] = '\0';
	return inet_pton(AF_INET6, address, ip->bytes) == 1;
}

struct word ip_text(const struct ip *ip)
{
	struct word word;

	if (ip_is_v4(ip))
		inet_ntop(AF_INET, ip->bytes + 12, word.s, sizeof word.s);
	else
		inet_ntop(AF_INET6, ip->bytes, word.s, sizeof word.s);
	return word;
}
