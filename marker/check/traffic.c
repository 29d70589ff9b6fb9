#include "marker/check/traffic.h"

#include <poll.h>
#include <unistd.h>

#include "marker/check/port.h"
#include "marker/check/sniffer.h"
#include "marker/ethtool.h"
#include "marker/priority.h"

#define WATCH_MS 1000
#define PRIORITIES 8

/* A NIC's counters are not read at one instant, so differences under this share mean nothing. */
#define NOISE_DIVISOR 10

/* The packets that a hardware port has sent. */
struct sent {
	bool known;
	uint64_t rdma;
	uint64_t by_priority[PRIORITIES]; /* RDMA or not */
};

struct watch {
	struct sent before;
	uint64_t by_dscp[DSCP_MAX + 1];
};

static void add_sent(struct sent *sent, struct netdev_name netdev)
{
	struct ethtool ethtool = {.netdev = netdev};

	sent->known &= ethtool_read(&ethtool) &&
	               ethtool_sum(&ethtool, "tx_vport_rdma_unicast_packets", &sent->rdma);
	for (int priority = 0; priority < PRIORITIES; priority++) {
		struct word name;

		snprintf(name.s, sizeof name.s, "tx_prio%d_packets", priority);
		sent->known &= ethtool_sum(&ethtool, name.s, &sent->by_priority[priority]);
	}
	ethtool_free(&ethtool);
}

static struct sent read_sent(const struct nic *nic)
{
	struct sent sent = {.known = true};

	array_for_each (member, &nic->members)
		add_sent(&sent, *member);
	if (nic->members.n == 0)
		add_sent(&sent, nic->netdev);
	return sent;
}

/* Returns the sum of `counts`, and notes which is the largest. */
static uint64_t sum_strays(struct traffic *traffic, const uint64_t *counts, unsigned n)
{
	uint64_t sum = 0;

	for (unsigned i = 0; i < n; i++) {
		sum += counts[i];
		if (counts[i] > counts[traffic->busiest])
			traffic->busiest = i;
	}
	return sum;
}

static void sum_up_sniffed(struct traffic *traffic, uint64_t by_dscp[DSCP_MAX + 1],
                           const struct marking *marking)
{
	for (int colour = 0; colour < 2; colour++) {
		traffic->markable += by_dscp[marking->dscp[colour]];
		by_dscp[marking->dscp[colour]] = 0;
	}
	traffic->strays = sum_strays(traffic, by_dscp, DSCP_MAX + 1);
}

/* RDMA packets beyond all that the marked priority carried must have left in another. */
static void sum_up_counted(struct traffic *traffic, const struct nic *nic,
                           const struct sent *before, const struct marking *marking)
{
	struct sent sent = read_sent(nic);
	struct priority_map map;

	priority_read(port_first_netdev(nic), &map);
	if (!before->known || !sent.known) {
		error_format(&traffic->obstacle, "the NIC does not count RDMA packets by priority");
		return;
	}
	if (!map.from_dcb) {
		error_format(&traffic->obstacle,
		             "without a DSCP map, priorities say nothing of DSCPs");
		return;
	}

	uint64_t rdma = sent.rdma - before->rdma;
	uint64_t *ours = &sent.by_priority[map.of_dscp[marking->dscp[0]] % PRIORITIES];

	for (int priority = 0; priority < PRIORITIES; priority++)
		sent.by_priority[priority] -= before->by_priority[priority];
	traffic->by_priority = true;
	traffic->markable = MIN(rdma, *ours);
	*ours = 0;

	uint64_t elsewhere = sum_strays(traffic, sent.by_priority, PRIORITIES);
	uint64_t strays = MIN(rdma - traffic->markable, elsewhere);

	traffic->strays = strays > rdma / NOISE_DIVISOR ? strays : 0;
}

static void sniff(struct pollfd *sniffers, struct watch *watches, size_t n)
{
	int64_t end_ns = clock_monotonic_ns() + WATCH_MS * NS_PER_MS;

	for (int64_t left_ms = WATCH_MS; left_ms > 0;
	     left_ms = (end_ns - clock_monotonic_ns()) / NS_PER_MS) {
		poll(sniffers, n, (int)left_ms);
		for (size_t i = 0; i < n; i++)
			if (sniffers[i].revents)
				sniffer_drain(sniffers[i].fd, watches[i].by_dscp);
	}
}

struct traffic *traffic_watch(const nic_list *nics, const struct marking *marking)
{
	struct traffic *traffic = mem_zeroed(nics->n, sizeof *traffic);
	struct watch *watches = mem_zeroed(nics->n, sizeof *watches);
	struct pollfd *sniffers = mem_zeroed(nics->n, sizeof *sniffers);

	for (size_t i = 0; i < nics->n; i++) {
		sniffers[i] = (struct pollfd){.fd = -1, .events = POLLIN};
		if (nics->at[i].offloaded)
			watches[i].before = read_sent(&nics->at[i]);
		else
			sniffers[i].fd = sniffer_open(nics->at[i].netdev.s, &traffic[i].obstacle);
	}
	sniff(sniffers, watches, nics->n);
	for (size_t i = 0; i < nics->n; i++) {
		if (nics->at[i].offloaded)
			sum_up_counted(&traffic[i], &nics->at[i], &watches[i].before, marking);
		else
			sum_up_sniffed(&traffic[i], watches[i].by_dscp, marking);
		if (sniffers[i].fd >= 0)
			close(sniffers[i].fd);
	}
	free(sniffers);
	free(watches);
	return traffic;
}

void traffic_judge(struct checklist *list, const struct traffic *traffic,
                   const struct marking *marking)
{
	const uint8_t *dscp = marking->dscp;
	int class = marking_traffic_class(marking);
	char *remedy = text_format("NCCL_IB_TC=%d (perftest: --tclass=%d)", class, class);

	if (traffic->obstacle.text[0])
		checklist_add(list, "traffic", GRADE_WARN, "unknown: %s; applications need %s",
		              traffic->obstacle.text, remedy);
	else if (traffic->strays > 0)
		checklist_add(
			list, "traffic", traffic->markable > 0 ? GRADE_WARN : GRADE_FAIL,
			"%s of %s RoCE packets would go unmarked, most of them on %s %u; set %s",
			text_count(traffic->strays).s,
			text_count(traffic->strays + traffic->markable).s,
			traffic->by_priority ? "priority" : "DSCP", traffic->busiest, remedy);
	else if (traffic->markable == 0)
		checklist_add(list, "traffic", GRADE_OK, "no RoCE just now; applications need %s",
		              remedy);
	else if (traffic->by_priority)
		checklist_add(list, "traffic", GRADE_OK,
		              "RoCE is in the priority of DSCP %u; --count-only confirms the DSCP",
		              dscp[0]);
	else
		checklist_add(list, "traffic", GRADE_OK,
		              "all RoCE that passed was on DSCP %u or %u", dscp[0], dscp[1]);
	free(remedy);
}
