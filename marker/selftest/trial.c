#include "marker/selftest/trial.h"

#include <poll.h>

#include "marker/selftest/channel.h"

#define STEADY_NS (500 * NS_PER_MS)
#define BURST_NS (50 * NS_PER_MS)
#define FLIPS 100
#define FLIP_EVERY_NS (10 * NS_PER_MS)
#define SETTLE_MS 100
#define SETTLE_ROUNDS_MAX 10

/* Waits for the peer, and learns its record so far. */
static bool meet(struct rig *rig, struct error *error)
{
	return channel_swap(rig->channel, &rig->ends[0], &rig->ends[1], sizeof *rig->ends, error);
}

static bool flip(const struct rig *rig, int colour, struct error *error)
{
	return !rig->backend || rig->backend->type->flip(rig->backend, colour, error);
}

static bool connect_anew(struct rig *rig, bool loopback, struct error *error)
{
	struct endpoint_address mine;
	struct endpoint_address theirs;

	if (!endpoint_renew(rig->endpoint, &mine, error))
		return false;
	if (loopback)
		return endpoint_connect(rig->endpoint, &rig->to_peer.src, &mine, error);
	return channel_swap(rig->channel, &mine, &theirs, sizeof mine, error) &&
	       endpoint_connect(rig->endpoint, &rig->to_peer.dst, &theirs, error);
}

/* A back end that tells flows apart lets the test run beside other traffic. */
static bool is_ours(const struct rig *rig, const struct backend_count *count, bool loopback)
{
	const struct ip *far = loopback ? &rig->to_peer.src : &rig->to_peer.dst;
	const struct flow flows[2] = {
		[DIRECTION_RX] = {*far, rig->to_peer.src},
		[DIRECTION_TX] = {rig->to_peer.src, *far},
	};

	return count->colour != BACKEND_UNCOLOURED &&
	       (!count->has_flow || flow_equal(&count->flow, &flows[count->direction]));
}

static bool count_packets(struct rig *rig, enum trial_kind kind, struct error *error)
{
	struct trial_record *trial = &rig->ends[0].trials[kind];
	struct backend_reading reading = {0};
	bool ok = rig->backend->type->read(rig->backend, &reading, error);

	array_for_each (count, &reading.counts)
		if (is_ours(rig, count, kind == TRIAL_LOOPBACK))
			trial->packets[count->direction][count->colour] += count->packets;
	trial->lost_counts |= reading.lost;
	array_free(&reading.counts);
	return ok;
}

/* Counts until neither end's counters move: a repeated packet may trail the last completion. */
static bool settle(struct rig *rig, enum trial_kind kind, struct error *error)
{
	for (int round = 0; rig->backend && round < SETTLE_ROUNDS_MAX; round++) {
		struct record before[2] = {rig->ends[0], rig->ends[1]};

		poll(NULL, 0, SETTLE_MS);
		if (!count_packets(rig, kind, error) || !meet(rig, error))
			return false;
		if (memcmp(before, rig->ends, sizeof before) == 0)
			break;
	}
	return true;
}

/* Both ends take the colour before either writes, so that the ACKs have it too. */
static bool write_steadily(struct rig *rig, int colour, int64_t duration_ns,
                           struct endpoint_work *work, struct error *error)
{
	return flip(rig, colour, error) && meet(rig, error) &&
	       endpoint_write(rig->endpoint, duration_ns, work, error) &&
	       endpoint_drain(rig->endpoint, work, error) && meet(rig, error);
}

/* Writes stay in flight across each flip, which is when a back end could miscount. */
static bool write_flipping(struct rig *rig, struct trial_record *trial, struct error *error)
{
	int64_t deadline_ns = clock_monotonic_ns() + 10 * FLIP_EVERY_NS * FLIPS;

	if (!meet(rig, error))
		return false;
	while (trial->flips < FLIPS && clock_monotonic_ns() < deadline_ns)
		if (!flip(rig, (int)(trial->flips++ % 2), error) ||
		    !endpoint_write(rig->endpoint, FLIP_EVERY_NS, &trial->work, error))
			return false;
	return endpoint_drain(rig->endpoint, &trial->work, error) && meet(rig, error);
}

/* The colours take turns at going first, so that a trend favours neither. */
static bool race(struct rig *rig, struct trial_record *trial, struct error *error)
{
	for (int burst = 0; burst < 2 * RECORD_RACES; burst++) {
		int colour = (burst + 1) / 2 % 2;
		struct endpoint_work work = {0};

		if (!write_steadily(rig, colour, BURST_NS, &work, error))
			return false;
		rig->ends[0].bits_per_s[colour][burst / 2] =
			record_bits_per_s(work.bytes, work.elapsed_ns);
		trial->work.status = work.status;
		if (!meet(rig, error))
			return false;
		if (!record_delivered(rig->ends, TRIAL_RACE))
			break;
	}
	return true;
}

static bool write_all(struct rig *rig, enum trial_kind kind, struct error *error)
{
	struct trial_record *trial = &rig->ends[0].trials[kind];

	trial->ran = true;
	if (kind == TRIAL_FLIPPING)
		return write_flipping(rig, trial, error);
	if (kind == TRIAL_RACE)
		return race(rig, trial, error);
	return write_steadily(rig, kind == TRIAL_COLOUR_1, STEADY_NS, &trial->work, error);
}

bool trial_run(struct rig *rig, enum trial_kind kind, struct error *error)
{
	return connect_anew(rig, kind == TRIAL_LOOPBACK, error) && write_all(rig, kind, error) &&
	       settle(rig, kind, error);
}
