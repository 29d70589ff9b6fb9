#include "collector/count/tally.h"

#include <sys/mman.h>

#include "lib/base/mem.h"

#define CACHE_LINE_SIZE ((size_t)64)
#define HUGE_PAGE_SIZE ((size_t)2 << 20)

/* Fuller than this, probes grow long; emptier, the table falls out of the cache sooner. */
static bool fits(size_t n_entries, size_t n_slots)
{
	return 8 * n_entries <= 5 * n_slots;
}

static size_t size_of(const struct tally *tally)
{
	return tally->n_slots * tally_stride(tally->ipv6);
}

/* Access is random, so on small pages most packets would miss the TLB too. */
static uint8_t *allocate_slots(size_t size)
{
	bool huge = size >= HUGE_PAGE_SIZE;
	uint8_t *slots = mem_check(aligned_alloc(huge ? HUGE_PAGE_SIZE : CACHE_LINE_SIZE, size));

	if (huge)
		madvise(slots, size, MADV_HUGEPAGE);
	return memset(slots, 0, size);
}

void tally_reserve(struct tally *tally, size_t more)
{
	if (fits(tally->n_entries + more, tally->n_slots))
		return;

	bool ipv6 = tally->ipv6;
	struct tally grown = {.n_slots = MAX(2, tally->n_slots), .ipv6 = ipv6};

	while (!fits(tally->n_entries + more, grown.n_slots))
		grown.n_slots *= 2;
	grown.slots = allocate_slots(size_of(&grown));

	for (size_t i = 0; i < tally->n_slots; i++) {
		const struct tally_entry *old = tally_at(tally, ipv6, i);

		if (old->packets == 0)
			continue;

		size_t slot = tally_slot(&grown, ipv6, old->macs, old->addresses);

		*tally_entry(&grown, ipv6, slot, old->macs, old->addresses) = *old;
	}
	free(tally->slots);
	*tally = grown;
}

void tally_clear(struct tally *tally)
{
	if (tally->n_entries > 0)
		memset(tally->slots, 0, size_of(tally));
	tally->n_entries = 0;
}

void tally_free(struct tally *tally)
{
	free(tally->slots);
}
