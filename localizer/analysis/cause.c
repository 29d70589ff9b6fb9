#include "localizer/analysis/cause.h"

/* Fewer packets than this can make any pattern by chance. */
#define TELLING_PACKETS 8

struct tally {
	uint64_t sent;
	uint64_t lost;
};

struct pattern {
	struct tally all;
	uint64_t lost_bytes;
	uint64_t survivor_bytes;
	bool lacks_bytes;

	struct intern flow_numbers;
	ARRAY(struct tally) flows;
	ARRAY(struct tally) blocks;
};

static void tally_add(struct tally *tally, const struct balance *balance)
{
	tally->sent += balance->in.packets;
	tally->lost += balance_missing(balance);
}

/* Senders' clocks differ, so even an inner block can hold a few packets from before the fault. */
static bool lost_all(const struct tally *tally)
{
	return tally->lost >= tally->sent - tally->sent / 20;
}

static void find_pattern(const balance_list *through, int64_t first_block, int64_t last_block,
                         struct pattern *pattern)
{
	int64_t block = -1;

	array_for_each (item, through) {
		const struct balance *balance = *item;

		if (!balance_overlaps(balance, first_block, last_block))
			continue;

		uint32_t flow =
			intern_add(&pattern->flow_numbers, &balance->flow, sizeof balance->flow);

		if (flow >= pattern->flows.n)
			array_push(&pattern->flows, (struct tally){0});
		if (balance->first_block != block || pattern->blocks.n == 0)
			array_push(&pattern->blocks, (struct tally){0});
		block = balance->first_block;

		tally_add(&pattern->all, balance);
		tally_add(&pattern->flows.at[flow], balance);
		tally_add(array_last(&pattern->blocks), balance);
		pattern->lost_bytes += balance_missing_bytes(balance);
		pattern->survivor_bytes += balance->out.bytes;
		pattern->lacks_bytes |= !balance->has_bytes;
	}
}

static void pattern_free(struct pattern *pattern)
{
	intern_free(&pattern->flow_numbers);
	array_free(&pattern->flows);
	array_free(&pattern->blocks);
}

/* Whole blocks in which nothing crossed, twice or more, with one between in which all did. */
static bool is_flap(const struct pattern *pattern)
{
	size_t outages = 0;
	bool up = true;

	array_for_each (block, &pattern->blocks) {
		outages += up && lost_all(block);
		up = block->lost == 0 || (up && !lost_all(block));
	}
	return outages >= 2 && pattern->all.sent >= TELLING_PACKETS * pattern->blocks.n;
}

static bool is_mtu(const struct pattern *pattern)
{
	uint64_t survivors = pattern->all.sent - pattern->all.lost;

	if (pattern->lacks_bytes || survivors == 0)
		return false;

	double lost_size = (double)pattern->lost_bytes / (double)pattern->all.lost;

	/* Corruption prefers large packets too, but lets far more of their bytes through. */
	return (double)pattern->survivor_bytes / (double)survivors < lost_size / 4 &&
	       pattern->survivor_bytes < pattern->lost_bytes;
}

static bool is_blackhole(const struct pattern *pattern)
{
	bool spared = false;

	array_for_each (flow, &pattern->flows) {
		if (flow->lost > 0 && !lost_all(flow))
			return false;
		spared |= flow->lost == 0;
	}
	return spared;
}

static enum cause name_pattern(const struct pattern *inner, const struct pattern *whole)
{
	if (inner->all.lost >= TELLING_PACKETS) {
		if (is_flap(whole))
			return CAUSE_FLAP;
		if (is_mtu(inner))
			return CAUSE_MTU;
		if (is_blackhole(inner))
			return CAUSE_BLACKHOLE;
		if (lost_all(&inner->all))
			return CAUSE_DOWN;
	}
	return 4 * whole->all.lost < whole->all.sent ? CAUSE_RANDOM : CAUSE_UNKNOWN;
}

enum cause cause_judge(const balance_list *through, int64_t first_block, int64_t last_block)
{
	struct pattern whole = {0};
	struct pattern inner = {0};

	/* A fault fills its first and last block only in part. */
	find_pattern(through, first_block, last_block, &whole);
	find_pattern(through, first_block + 1, last_block - 1, &inner);

	enum cause cause = name_pattern(inner.all.lost > 0 ? &inner : &whole, &whole);

	pattern_free(&whole);
	pattern_free(&inner);
	return cause;
}
