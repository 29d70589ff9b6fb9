#include "localizer/analysis/incident.h"

#include "localizer/analysis/cause.h"
#include "localizer/analysis/proof.h"

/* A page takes a rate that stalls jobs at once, or a lower one that lasts. */
#define PAGE_AT_ONCE_RATE 0.1
#define PAGE_RATE 1e-4
#define PAGE_DURATION_MS 10000
/* A ticket takes either. */
#define TICKET_RATE 1e-6
#define TICKET_DURATION_MS 60000

static enum segment segment_of(const struct fabric *fabric, element_id element)
{
	if (!element_is_link(fabric, element))
		return SEGMENT_SWITCH;
	if (fabric_port_node(fabric, element)->is_host)
		return SEGMENT_NIC_TO_TOR;
	if (fabric_port_node(fabric, fabric->ports.at[element].peer)->is_host)
		return SEGMENT_TOR_TO_NIC;
	return SEGMENT_FABRIC_LINK;
}

/* Known where a tap is next to the element, and otherwise as if paths were used evenly. */
static uint64_t count_through(const struct balance *balance, const struct member *member)
{
	uint64_t missing = balance_missing(balance);

	if (balance->is_total)
		return MAX(member->crossed, missing);

	uint64_t even_share = (uint64_t)((double)member->share * (double)balance->in.packets);

	if (member->share == 1)
		return member->crossed > 0 && missing == 0 ? member->crossed : balance->in.packets;
	return member->crossed > 0 ? MIN(balance->in.packets, member->crossed + missing)
	                           : MAX(even_share, missing);
}

/* How many of a balance's packets entered the suspects; all, if it holds several of them. */
static uint64_t count_entered(const struct sheet *episode, const struct balance *balance,
                              const id_list *sorted_suspects)
{
	uint64_t entered = 0;
	size_t n_suspects = 0;

	slice_for_each (member, &episode->members, balance->members) {
		if (id_list_has_sorted(sorted_suspects, member->element)) {
			entered = count_through(balance, member);
			n_suspects++;
		}
	}
	return n_suspects > 1 ? balance->in.packets : entered;
}

/* Flows and totals count the same packets, and whichever saw more saw them all. */
static void weigh_traffic(const struct sheet *episode, const struct verdict *verdict,
                          struct finding *finding)
{
	balance_list through[2] = {{0}, {0}}; /* by is_total */
	uint64_t sent[2] = {0, 0};
	id_list suspects = {0};
	bool in_totals = false;

	array_for_each (element, &verdict->suspects)
		array_push(&suspects, *element);
	id_list_sort(&suspects);

	array_for_each (balance, &episode->balances) {
		uint64_t entered = count_entered(episode, balance, &suspects);

		if (entered == 0 ||
		    !balance_overlaps(balance, finding->first_block, finding->last_block))
			continue;
		sent[balance->is_total] += entered;
		array_push(&through[balance->is_total], balance);
	}
	array_for_each (charge, &verdict->charges)
		in_totals |= charge->balance->is_total;

	finding->sent = MAX(finding->lost, MAX(sent[0], sent[1]));
	finding->cause =
		cause_judge(&through[in_totals], finding->first_block, finding->last_block);
	array_free(&through[0]);
	array_free(&through[1]);
	array_free(&suspects);
}

static bool excuses(const struct balance *balance, tap_id tap)
{
	for (uint32_t i = 0; i < balance->n_unless; i++)
		if (balance->unless[i] == tap)
			return true;
	return false;
}

/* The taps that could each, alone, have feigned all of the loss. */
static void find_unless(const struct verdict *verdict, id_list *unless)
{
	const struct balance *first = verdict->charges.at[0].balance;

	for (uint32_t i = 0; i < first->n_unless; i++) {
		bool everywhere = true;

		array_for_each (charge, &verdict->charges)
			everywhere &= excuses(charge->balance, first->unless[i]);
		if (everywhere)
			array_push(unless, first->unless[i]);
	}
	id_list_sort(unless);
}

static enum severity severity_of(const struct finding *finding, const struct fabric *fabric)
{
	int64_t duration_ms = finding_end_ms(finding, fabric) - finding_start_ms(finding, fabric);
	double rate = (double)finding->lost / (double)finding->sent;

	if (finding->unless.n == 0 &&
	    (rate >= PAGE_AT_ONCE_RATE || (rate >= PAGE_RATE && duration_ms >= PAGE_DURATION_MS)))
		return SEVERITY_PAGE;
	if (rate >= TICKET_RATE || duration_ms >= TICKET_DURATION_MS)
		return SEVERITY_TICKET;
	return SEVERITY_INFO;
}

struct finding incident_describe(const struct fabric *fabric, const struct sheet *episode,
                                 const struct verdict *verdict)
{
	struct finding finding = {
		.kind = FINDING_LOSS,
		.certainty = verdict->certainty,
		.segment = segment_of(fabric, verdict->suspects.at[0]),
		.first_block = INT64_MAX,
	};

	array_for_each (element, &verdict->suspects) {
		finding_add_suspect(&finding, fabric, *element);
		if (segment_of(fabric, *element) != finding.segment)
			finding.segment = SEGMENT_MIXED;
	}
	array_for_each (charge, &verdict->charges) {
		finding.lost += charge->lost;
		finding.first_block = MIN(finding.first_block, charge->balance->first_block);
		finding.last_block = MAX(finding.last_block, charge->balance->last_block);
	}
	weigh_traffic(episode, verdict, &finding);
	find_unless(verdict, &finding.unless);
	finding.severity = severity_of(&finding, fabric);
	proof_build(episode, verdict, &finding);
	return finding;
}
