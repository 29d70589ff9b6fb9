/* The self-test's judgement, on records such as a misbehaving NIC would leave, and its channel. */
#include <sys/wait.h>
#include <unistd.h>

#include "marker/selftest/channel.h"
#include "marker/selftest/verdict.h"
#include "tests/unit/test.h"

#define GIGA UINT64_C(1000000000)

/* Each end writes 1,000 packets in a trial, and acknowledges the other's with 100. */
static void fill_healthy(struct record ends[2])
{
	struct record end = {.counts = {true, true}};

	for (int kind = 0; kind < TRIAL_KINDS; kind++)
		end.trials[kind] = (struct trial_record){.ran = true, .work.packets = 1000};
	for (int direction = 0; direction < 2; direction++) {
		end.trials[TRIAL_COLOUR_0].packets[direction][0] = 1100;
		end.trials[TRIAL_COLOUR_1].packets[direction][1] = 1100;
		end.trials[TRIAL_FLIPPING].packets[direction][0] = 600;
		end.trials[TRIAL_FLIPPING].packets[direction][1] = 500;
	}
	for (int race = 0; race < RECORD_RACES; race++)
		end.bits_per_s[0][race] = end.bits_per_s[1][race] = 390 * GIGA;
	ends[0] = ends[1] = end;
}

static void expect_verdict(const struct record ends[2], enum outcome outcome, const char *part)
{
	const struct verdict_case test = {ends, {"gpu01", "gpu02"}, {1000, {26, 27}}};
	text_buffer text = {0};

	EXPECT_EQ(verdict_give(&test, &text), outcome);
	EXPECT_HAS(text.at, part);
	array_free(&text);
}

TEST(equal_counts_and_rates_pass)
{
	struct record ends[2];

	fill_healthy(ends);
	expect_verdict(ends, OUTCOME_PASSED, "gpu02 sent 1,100 packets and gpu01 received as many");
}

TEST(a_nic_that_counts_but_does_not_rewrite_fails)
{
	struct record ends[2];

	fill_healthy(ends);
	ends[1].trials[TRIAL_COLOUR_1].packets[DIRECTION_RX][0] = 1100;
	ends[1].trials[TRIAL_COLOUR_1].packets[DIRECTION_RX][1] = 0;
	expect_verdict(ends, OUTCOME_FAILED, "gpu02 received 1,100 packets with DSCP 26");
}

TEST(one_packet_in_the_wrong_colour_at_a_flip_fails)
{
	struct record ends[2];

	fill_healthy(ends);
	ends[0].trials[TRIAL_FLIPPING].packets[DIRECTION_TX][0]++;
	ends[0].trials[TRIAL_FLIPPING].packets[DIRECTION_TX][1]--;
	expect_verdict(ends, OUTCOME_FAILED,
	               "gpu01 sent 601 packets with DSCP 26 and gpu02 received 600");
}

TEST(counters_that_agree_on_nothing_fail)
{
	struct record ends[2];

	fill_healthy(ends);
	ends[0].trials[TRIAL_COLOUR_0].packets[DIRECTION_TX][0] = 0;
	ends[1].trials[TRIAL_COLOUR_0].packets[DIRECTION_RX][0] = 0;
	expect_verdict(ends, OUTCOME_FAILED, "0 packets as sent, where at least 1,000 were");
}

TEST(counted_loopback_fails)
{
	struct record ends[2];

	fill_healthy(ends);
	ends[1].trials[TRIAL_LOOPBACK].packets[DIRECTION_TX][0] = 1100;
	expect_verdict(ends, OUTCOME_FAILED, "gpu02 counted 1,100 packets while it only wrote to");
}

TEST(what_was_not_counted_does_not_pass)
{
	struct record ends[2];

	fill_healthy(ends);
	ends[1].counts[DIRECTION_RX] = false;
	expect_verdict(ends, OUTCOME_UNTESTED, "add --count-rx");
}

TEST(a_colour_that_is_always_slower_fails_but_a_noisy_one_passes)
{
	for (int colour = 0; colour < 2; colour++) {
		struct record ends[2];

		fill_healthy(ends);
		for (int race = 0; race < RECORD_RACES; race += 2)
			ends[1].bits_per_s[colour][race] = 100 * GIGA;
		expect_verdict(ends, OUTCOME_PASSED, "245.0 Gb/s");

		for (int race = 0; race < RECORD_RACES; race++)
			ends[1].bits_per_s[colour][race] = 340 * GIGA;
		expect_verdict(ends, OUTCOME_FAILED, "one queue and PFC class");
	}
}

/* Two loopback addresses that no other run of this test has. */
static struct flow loopback_flow(bool upwards)
{
	uint8_t low[4] = {127, (uint8_t)(getpid() >> 8), (uint8_t)getpid(), 2};
	uint8_t high[4] = {127, low[1], low[2], 3};

	return (struct flow){ip_from_v4(upwards ? low : high), ip_from_v4(upwards ? high : low)};
}

TEST(an_absent_peer_is_waited_for_only_so_long)
{
	for (int upwards = 0; upwards < 2; upwards++) {
		struct flow to_peer = loopback_flow(upwards);
		struct error error;

		EXPECT_EQ(channel_open(&to_peer, 0.2, &error), -1);
		EXPECT_HAS(error.text, "did not turn up within 0.2 s");
	}
}

TEST(the_ends_swap_messages_until_one_leaves)
{
	struct flow flows[2] = {loopback_flow(false), loopback_flow(true)};
	pid_t child = fork();
	struct error error;
	uint64_t mine = child ? 1 : 2;
	uint64_t theirs = 0;
	int channel = channel_open(&flows[child != 0], 60, &error);
	bool swapped = channel >= 0 && channel_swap(channel, &mine, &theirs, sizeof mine, &error);

	if (child == 0)
		_exit(swapped && theirs == 1 ? EXIT_SUCCESS : EXIT_FAILURE);

	int status = -1;

	waitpid(child, &status, 0);
	EXPECT_EQ(status, 0);
	EXPECT_EQ(theirs, 2);
	EXPECT(!channel_swap(channel, &mine, &theirs, sizeof mine, &error));
	EXPECT_HAS(error.text, "lost the peer");
	close(channel);
}
