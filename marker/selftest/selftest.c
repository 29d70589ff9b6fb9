#include "marker/selftest/selftest.h"

#include <stdio.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/process.h"
#include "marker/post.h"
#include "marker/selftest/channel.h"
#include "marker/selftest/trial.h"
#include "marker/selftest/verdict.h"

/* "dyetest", and a version that rises with any change to the steps or the messages. */
#define PROTOCOL UINT64_C(0x6479657465737401)
#define PEER_PATIENCE_S 120
/*
 * A back end may take a few blocks without a flip for a dead marker, and stop colouring. Told of
 * blocks this long, it keeps a colour until a write that cannot arrive has given up.
 */
#define INTERVAL_MIN_MS 5000

struct selftest {
	const struct mark_settings *settings;
	struct fabric fabric; /* the caller's, but for its interval */
	nic_list nics;
	struct nic *nic;
	struct post *post;
	struct rig rig;
	struct error error;
};

static bool find_peer(struct selftest *test)
{
	const struct fabric *fabric = &test->fabric;
	const char *peer = test->settings->selftest_peer;
	node_id node = fabric_find_node(fabric, peer, strlen(peer));

	if (node == ID_NONE && ip_parse(peer, &test->rig.to_peer.dst))
		return true;
	if (node != ID_NONE)
		array_for_each (port, &fabric->nodes.at[node].ports)
			if (fabric_port_ip(fabric, *port, &test->rig.to_peer.dst))
				return true;
	return error_set(&test->error,
	                 "--selftest is \"%s\"; give the IP address of the peer's RoCE port, or a "
	                 "host that has one in %s",
	                 peer, test->settings->fabric_path);
}

static const char *peer_name(const struct selftest *test)
{
	const id_list *ports = fabric_find_ip(&test->fabric, &test->rig.to_peer.dst);

	return ports ? fabric_port_node(&test->fabric, ports->at[0])->name
	             : test->settings->selftest_peer;
}

/* The route to the peer picks the port, and so the rail. */
static bool open_endpoint(struct selftest *test)
{
	struct flow *to_peer = &test->rig.to_peer;

	if (!channel_route(&to_peer->dst, &to_peer->src, &test->error))
		return false;
	if (ip_equal(&to_peer->src, &to_peer->dst))
		return error_set(&test->error, "%s is this host; give --selftest the other one",
		                 ip_text(&to_peer->dst).s);

	nic_discover(&test->nics);
	array_for_each (nic, &test->nics) {
		array_for_each (gid, &nic->gids) {
			if (!ip_equal(&gid->ip, &to_peer->src))
				continue;
			test->nic = nic;
			test->rig.endpoint = endpoint_create(
				nic, gid->index, test->fabric.marking.dscp[0], &test->error);
			return test->rig.endpoint != NULL;
		}
	}
	return error_set(
		&test->error,
		"this host reaches %s from %s, which no RoCEv2 port has; the self-test needs "
		"RDMA, and rdma link lists the ports",
		ip_text(&to_peer->dst).s, ip_text(&to_peer->src).s);
}

static bool greet(struct selftest *test)
{
	const uint8_t *dscp = test->fabric.marking.dscp;
	double duration_s = test->settings->duration_s;
	struct rig *rig = &test->rig;
	struct {
		uint64_t protocol;
		uint64_t dscp[2];
	} mine = {PROTOCOL, {dscp[0], dscp[1]}}, theirs;

	log_info("%s: waiting for %s to run --selftest %s", nic_name(test->nic).s, peer_name(test),
	         ip_text(&rig->to_peer.src).s);
	rig->channel = channel_open(&rig->to_peer, duration_s > 0 ? duration_s : PEER_PATIENCE_S,
	                            &test->error);
	if (rig->channel < 0 ||
	    !channel_swap(rig->channel, &mine, &theirs, sizeof mine, &test->error))
		return false;

	if (theirs.protocol != PROTOCOL)
		return error_set(&test->error,
		                 "the peer speaks another protocol; run one version on both hosts");
	if (memcmp(mine.dscp, theirs.dscp, sizeof mine.dscp) != 0)
		return error_set(
			&test->error,
			"the DSCPs are %u and %u here, but %u and %u at the peer; give both "
			"hosts the same fabric file",
			dscp[0], dscp[1], (unsigned)theirs.dscp[0], (unsigned)theirs.dscp[1]);
	return true;
}

/* Just as the daemon does it, with the same refusals. */
static bool open_backend(struct selftest *test)
{
	test->post = post_create(test->settings, &test->fabric, test->nic, &test->error);
	if (!test->post)
		return false;

	test->rig.backend = test->post->backend;
	for (int direction = 0; direction < 2; direction++)
		test->rig.ends[0].counts[direction] = test->rig.backend->counts[direction];
	return true;
}

/* Each trial builds on those before it, so the first whose writes fail is the last. */
static bool run_trials(struct selftest *test)
{
	for (enum trial_kind kind = TRIAL_UNMARKED; kind < TRIAL_KINDS; kind++) {
		if (kind == TRIAL_COLOUR_0 && !open_backend(test))
			return false;
		if (!trial_run(&test->rig, kind, &test->error))
			return false;
		if (!record_delivered(test->rig.ends, kind))
			break;
	}
	return true;
}

static int print_verdict(struct selftest *test)
{
	static const struct {
		const char *sentence;
		int status;
	} endings[] = {
		[OUTCOME_PASSED] = {"The self-test passed.", EXIT_SUCCESS},
		[OUTCOME_UNTESTED] = {"Nothing failed, but not all could be tested.", EXIT_ERROR},
		[OUTCOME_FAILED] = {"The self-test failed.", EXIT_FAILURE},
	};
	const struct verdict_case evidence = {
		test->rig.ends,
		{test->settings->node, peer_name(test)},
		test->fabric.marking,
	};
	text_buffer lines = {0};
	enum outcome outcome = verdict_give(&evidence, &lines);

	printf("%s\n%s\n", lines.at, endings[outcome].sentence);
	array_free(&lines);
	return process_flush_output(&test->error) ? endings[outcome].status
	                                          : log_failure(&test->error);
}

static bool check_options(struct selftest *test)
{
	return !(test->settings->count_only || test->settings->json) ||
	       error_set(&test->error,
	                 "--selftest colours packets and writes no reports; leave out "
	                 "--count-only and --json");
}

int selftest_run(const struct mark_settings *settings, const struct fabric *fabric)
{
	struct selftest test = {settings, *fabric, .rig.channel = -1};

	test.fabric.marking.interval_ms = MAX(fabric->marking.interval_ms, INTERVAL_MIN_MS);
	process_catch_stop(); /* so that the back end gets to restore the port */

	bool ran = check_options(&test) && find_peer(&test) && open_endpoint(&test) &&
	           greet(&test) && run_trials(&test);

	post_destroy(test.post);
	endpoint_destroy(test.rig.endpoint);
	if (test.rig.channel >= 0)
		close(test.rig.channel);
	nic_list_free(&test.nics);
	return ran ? print_verdict(&test) : log_failure(&test.error);
}
