#include "localizer/analysis/ledger.h"

struct episode {
	int64_t first_block;
	int64_t last_block;
	id_list elements;
};

struct ledger {
	int64_t gap_blocks;
	size_t max_balances;
	struct sheet sheet;
	ARRAY(struct episode *) episodes;
	struct episode **episode_of; /* by element */
};

struct ledger *ledger_create(const struct fabric *fabric, int64_t gap_blocks, size_t max_balances)
{
	struct ledger *ledger = mem_zeroed(1, sizeof *ledger);

	ledger->gap_blocks = gap_blocks;
	ledger->max_balances = max_balances;
	ledger->episode_of = mem_zeroed(fabric_element_count(fabric), sizeof(struct episode *));
	return ledger;
}

/* Hands the episode's elements to `heir`, which may be NULL. */
static void remove_episode(struct ledger *ledger, struct episode *episode, struct episode *heir)
{
	size_t kept = 0;

	array_for_each (element, &episode->elements) {
		ledger->episode_of[*element] = heir;
		if (heir)
			array_push(&heir->elements, *element);
	}
	array_for_each (open, &ledger->episodes)
		if (*open != episode)
			ledger->episodes.at[kept++] = *open;
	ledger->episodes.n = kept;
	array_free(&episode->elements);
	free(episode);
}

void ledger_destroy(struct ledger *ledger)
{
	if (!ledger)
		return;
	array_for_each (episode, &ledger->episodes) {
		array_free(&(*episode)->elements);
		free(*episode);
	}
	array_free(&ledger->episodes);
	sheet_free(&ledger->sheet);
	free(ledger->episode_of);
	free(ledger);
}

/* An open episode that the balance touches: `wanted`, or for NULL any. */
static struct episode *touched(const struct ledger *ledger, const struct sheet *sheet,
                               const struct balance *balance, const struct episode *wanted)
{
	slice_for_each (member, &sheet->members, balance->members) {
		struct episode *episode = ledger->episode_of[member->element];

		if (episode && (!wanted || episode == wanted))
			return episode;
	}
	return NULL;
}

static void post_loss(struct ledger *ledger, int64_t block, const struct sheet *sheet,
                      const struct balance *balance)
{
	struct episode *episode = touched(ledger, sheet, balance, NULL);

	if (!episode) {
		episode = mem_zeroed(1, sizeof *episode);
		episode->first_block = block;
		array_push(&ledger->episodes, episode);
	}
	episode->last_block = block;

	slice_for_each (member, &sheet->members, balance->members) {
		struct episode *other = ledger->episode_of[member->element];

		if (!other) {
			ledger->episode_of[member->element] = episode;
			array_push(&episode->elements, member->element);
		} else if (other != episode) {
			episode->first_block = MIN(episode->first_block, other->first_block);
			remove_episode(ledger, other, episode);
		}
	}
}

static void absorb(struct sheet *to, struct balance *sum, const struct sheet *from,
                   const struct balance *more)
{
	sum->last_block = more->last_block;
	sum->excused += more->excused;
	sum->has_bytes &= more->has_bytes;
	volume_add(&sum->in, more->in);
	volume_add(&sum->out, more->out);
	for (uint32_t i = 0; i < sum->members.n; i++)
		to->members.at[sum->members.first + i].crossed +=
			from->members.at[more->members.first + i].crossed;
}

static void compact(struct ledger *ledger, int64_t before_block)
{
	const struct sheet *old = &ledger->sheet;
	struct sheet compacted = {0};
	struct intern routes = {0};
	struct intern sums = {0};

	/* Balances are in the order of their first blocks, so the old ones come first. */
	array_for_each (balance, &old->balances) {
		struct {
			struct flow flow;
			uint32_t route;
			uint32_t lossy;
		} key = {balance->flow, sheet_number_route(old, balance, &routes),
		         balance_lost(balance) > 0};
		uint32_t sum = balance->first_block < before_block
		                       ? intern_add(&sums, &key, sizeof key)
		                       : ID_NONE;

		if (sum < compacted.balances.n)
			absorb(&compacted, &compacted.balances.at[sum], old, balance);
		else
			sheet_append(&compacted, old, balance);
	}
	intern_free(&routes);
	intern_free(&sums);
	sheet_free(&ledger->sheet);
	ledger->sheet = compacted;
	ledger->max_balances = MAX(ledger->max_balances, 2 * compacted.balances.n);
}

void ledger_post(struct ledger *ledger, int64_t block, const struct sheet *sheet)
{
	array_for_each (balance, &sheet->balances)
		if (balance_lost(balance) > 0)
			post_loss(ledger, block, sheet, balance);
	if (ledger->episodes.n == 0)
		return;

	array_for_each (balance, &sheet->balances)
		if (balance->in.packets > 0 && balance_surplus(balance) == 0 &&
		    touched(ledger, sheet, balance, NULL))
			sheet_append(&ledger->sheet, sheet, balance);
	if (ledger->sheet.balances.n > ledger->max_balances)
		compact(ledger, block - ledger->gap_blocks);
}

static void sweep(struct ledger *ledger)
{
	struct sheet swept = {0};

	array_for_each (balance, &ledger->sheet.balances)
		if (touched(ledger, &ledger->sheet, balance, NULL))
			sheet_append(&swept, &ledger->sheet, balance);
	sheet_free(&ledger->sheet);
	ledger->sheet = swept;
}

bool ledger_take(struct ledger *ledger, int64_t block, struct sheet *episode)
{
	struct episode *ended = NULL;

	array_for_each (open, &ledger->episodes)
		if (!ended && (*open)->last_block < block - 1 - ledger->gap_blocks)
			ended = *open;
	if (!ended)
		return false;

	sheet_clear(episode);
	array_for_each (balance, &ledger->sheet.balances)
		if (balance_overlaps(balance, ended->first_block, ended->last_block) &&
		    touched(ledger, &ledger->sheet, balance, ended))
			sheet_append(episode, &ledger->sheet, balance);
	remove_episode(ledger, ended, NULL);
	sweep(ledger);
	return true;
}
