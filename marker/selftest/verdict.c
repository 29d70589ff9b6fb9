#include "marker/selftest/verdict.h"

#include <stdarg.h>
#include <stdio.h>

/*
 * A colour is slower if it trails by a tenth in nearly every race. However noisy the hosts are,
 * chance alone does that to a colour less than once in 4,000 tries.
 */
#define SLOWER_RATIO 0.9
#define SLOWER_RACES_MIN 18

#define RACE_REMEDY "give both DSCPs one queue and PFC class on every hop"

struct judge {
	const struct record *ends;
	const char *const *names;
	const uint8_t *dscp;
	text_buffer *text;
	enum outcome worst;
};

static void rule(struct judge *judge, enum outcome outcome, const char *check, const char *format,
                 ...) PRINTF_LIKE(4, 5);

static void rule(struct judge *judge, enum outcome outcome, const char *check, const char *format,
                 ...)
{
	static const char *const words[] = {"ok", "untested", "FAILED"};
	char reason[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof reason, format, arguments);
	va_end(arguments);
	text_add(judge->text, "%-9s %-11s %s\n", words[outcome], check, reason);
	judge->worst = MAX(judge->worst, outcome);
}

static struct word rate_text(uint64_t bits_per_s)
{
	bool giga = bits_per_s >= 1000000000;
	struct word word;

	snprintf(word.s, sizeof word.s, "%.1f %cb/s", (double)bits_per_s / (giga ? 1e9 : 1e6),
	         giga ? 'G' : 'M');
	return word;
}

static uint64_t total(const struct trial_record *trial, enum direction direction)
{
	return trial->packets[direction][0] + trial->packets[direction][1];
}

/* Rules on each end whose writes failed, and says whether none did. */
static bool check_delivery(struct judge *judge, enum trial_kind kind, const char *check,
                           const char *remedy)
{
	for (int end = 0; end < 2; end++) {
		uint64_t status = judge->ends[end].trials[kind].work.status;

		if (status != 0)
			rule(judge, OUTCOME_FAILED, check, "writes from %s do not arrive (%s); %s",
			     judge->names[end], endpoint_status_text(status), remedy);
	}
	return record_delivered(judge->ends, kind);
}

static void judge_unmarked(struct judge *judge)
{
	const struct endpoint_work *work[2] = {&judge->ends[0].trials[TRIAL_UNMARKED].work,
	                                       &judge->ends[1].trials[TRIAL_UNMARKED].work};

	if (check_delivery(judge, TRIAL_UNMARKED, "unmarked",
	                   "nothing was marked yet, so get ib_write_bw to work on the first DSCP"))
		rule(judge, OUTCOME_PASSED, "unmarked", "%s writes at %s, and %s at %s",
		     judge->names[0],
		     rate_text(record_bits_per_s(work[0]->bytes, work[0]->elapsed_ns)).s,
		     judge->names[1],
		     rate_text(record_bits_per_s(work[1]->bytes, work[1]->elapsed_ns)).s);
}

/* One end's own counts of the packets that `from` wrote: enough of them, and no wrong colour. */
static bool check_counter(struct judge *judge, enum trial_kind kind, const char *check, int from,
                          enum direction direction)
{
	int end = direction == DIRECTION_TX ? from : !from;
	const struct trial_record *trial = &judge->ends[end].trials[kind];
	uint64_t written = judge->ends[from].trials[kind].work.packets;
	int wrong = kind == TRIAL_COLOUR_0;
	const char *verb = direction == DIRECTION_TX ? "sent" : "received";

	if (!judge->ends[end].counts[direction])
		return true;
	if (trial->lost_counts)
		rule(judge, OUTCOME_FAILED, check, "%s lost counts; raise --max-flows",
		     judge->names[end]);
	else if (kind != TRIAL_FLIPPING && trial->packets[direction][wrong] > 0)
		rule(judge, OUTCOME_FAILED, check,
		     "%s %s %s packets with DSCP %u; the NIC did not colour them, a switch rewrote "
		     "them, or they are other traffic",
		     judge->names[end], verb, text_count(trial->packets[direction][wrong]).s,
		     judge->dscp[wrong]);
	else if (total(trial, direction) < written)
		rule(judge, OUTCOME_FAILED, check,
		     "%s counted %s packets as %s, where at least %s were; the back end misses "
		     "packets, or they had neither DSCP",
		     judge->names[end], text_count(total(trial, direction)).s, verb,
		     text_count(written).s);
	else
		return true;
	return false;
}

static void compare_counts(struct judge *judge, enum trial_kind kind, const char *check, int from)
{
	const struct trial_record *sender = &judge->ends[from].trials[kind];
	const uint64_t *received = judge->ends[!from].trials[kind].packets[DIRECTION_RX];
	const uint64_t *sent = sender->packets[DIRECTION_TX];
	int colour = sent[0] == received[0]; /* one that differs, if any does */
	struct word flips = {""};

	if (sender->flips > 0)
		snprintf(flips.s, sizeof flips.s, ", through %u flips", (unsigned)sender->flips);

	if (sent[colour] == received[colour])
		rule(judge, OUTCOME_PASSED, check, "%s sent %s packets and %s received as many%s",
		     judge->names[from], text_count(total(sender, DIRECTION_TX)).s,
		     judge->names[!from], flips.s);
	else
		rule(judge, OUTCOME_FAILED, check,
		     "%s sent %s packets with DSCP %u and %s received %s%s; the path loses "
		     "packets, "
		     "an end miscounts, or a port has other traffic",
		     judge->names[from], text_count(sent[colour]).s, judge->dscp[colour],
		     judge->names[!from], text_count(received[colour]).s, flips.s);
}

static void judge_counts(struct judge *judge, enum trial_kind kind, const char *check, int from)
{
	if (!check_counter(judge, kind, check, from, DIRECTION_TX) ||
	    !check_counter(judge, kind, check, from, DIRECTION_RX))
		return;

	if (!judge->ends[!from].counts[DIRECTION_RX])
		rule(judge, OUTCOME_UNTESTED, check,
		     "writes arrive, but %s does not count what it receives, so their DSCP is "
		     "unknown; with mlx5, add --count-rx there",
		     judge->names[!from]);
	else if (!judge->ends[from].counts[DIRECTION_TX])
		rule(judge, OUTCOME_UNTESTED, check,
		     "writes arrive as coloured, but %s has no count of its own to compare",
		     judge->names[from]);
	else
		compare_counts(judge, kind, check, from);
}

static void judge_colouring(struct judge *judge, enum trial_kind kind, const char *check,
                            const char *remedy)
{
	if (judge->ends[0].trials[kind].ran && check_delivery(judge, kind, check, remedy))
		for (int from = 0; from < 2; from++)
			judge_counts(judge, kind, check, from);
}

static uint64_t mean(const uint64_t rates[RECORD_RACES])
{
	uint64_t sum = 0;

	for (int race = 0; race < RECORD_RACES; race++)
		sum += rates[race];
	return sum / RECORD_RACES;
}

static bool is_slower(const struct record *end, int colour)
{
	int lost = 0;

	for (int race = 0; race < RECORD_RACES; race++)
		lost += (double)end->bits_per_s[colour][race] <
		        SLOWER_RATIO * (double)end->bits_per_s[!colour][race];
	return lost >= SLOWER_RACES_MIN;
}

static void judge_throughput(struct judge *judge)
{
	if (!judge->ends[0].trials[TRIAL_RACE].ran ||
	    !check_delivery(judge, TRIAL_RACE, "throughput", RACE_REMEDY))
		return;

	for (int from = 0; from < 2; from++) {
		const struct record *end = &judge->ends[from];
		bool unequal = is_slower(end, 0) || is_slower(end, 1);

		rule(judge, unequal ? OUTCOME_FAILED : OUTCOME_PASSED, "throughput",
		     "%s writes at %s with DSCP %u and %s with DSCP %u%s", judge->names[from],
		     rate_text(mean(end->bits_per_s[0])).s, judge->dscp[0],
		     rate_text(mean(end->bits_per_s[1])).s, judge->dscp[1],
		     unequal ? "; " RACE_REMEDY : "");
	}
}

/* Such packets never reach the ToR, so a count of them would read as loss on the NIC's cable. */
static void judge_loopback(struct judge *judge, int end)
{
	const struct trial_record *trial = &judge->ends[end].trials[TRIAL_LOOPBACK];
	uint64_t counted = total(trial, DIRECTION_TX) + total(trial, DIRECTION_RX);

	if (!trial->ran)
		return;
	if (trial->work.status != 0)
		rule(judge, OUTCOME_FAILED, "loopback",
		     "%s cannot write to itself (%s); see whether ib_write_bw can, with no marker",
		     judge->names[end], endpoint_status_text(trial->work.status));
	else if (counted > 0)
		rule(judge, OUTCOME_FAILED, "loopback",
		     "%s counted %s packets while it only wrote to itself; its cable would be "
		     "blamed "
		     "for those, unless they are other traffic",
		     judge->names[end], text_count(counted).s);
	else
		rule(judge, OUTCOME_PASSED, "loopback",
		     "%s wrote %s packets to itself and counted none", judge->names[end],
		     text_count(trial->work.packets).s);
}

enum outcome verdict_give(const struct verdict_case *test, text_buffer *text)
{
	static const char *const remedies[2] = {
		"they did before the back end was opened, so do not run it on this NIC",
		"something on the path drops this DSCP, so do not mark until it is mended",
	};
	struct judge judge = {test->ends, test->names, test->marking.dscp, text};

	judge_unmarked(&judge);
	for (int colour = 0; colour < 2; colour++) {
		char check[16];

		snprintf(check, sizeof check, "DSCP %u", judge.dscp[colour]);
		judge_colouring(&judge, colour ? TRIAL_COLOUR_1 : TRIAL_COLOUR_0, check,
		                remedies[colour]);
	}
	judge_colouring(&judge, TRIAL_FLIPPING, "flipping",
	                "a flip breaks connections, so do not run this back end on this NIC");
	judge_throughput(&judge);
	for (int end = 0; end < 2; end++)
		judge_loopback(&judge, end);
	return judge.worst;
}
