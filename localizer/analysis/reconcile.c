#include "localizer/analysis/reconcile.h"

/* What the totals say of the elements of one of their clusters. */
struct account {
	struct balance *total;
	uint64_t unexplained; /* lost packets that no flow has answered for yet */
};

struct books {
	struct sheet *sheet;
	ARRAY(struct account) accounts;
	uint32_t *account_of; /* by element, plus one; 0 where the totals say nothing */
	id_list involved;
};

static struct account *account_for(const struct books *books, const struct member *member)
{
	uint32_t number = books->account_of[member->element];

	return number ? &books->accounts.at[number - 1] : NULL;
}

static void open_accounts(struct books *books)
{
	array_for_each (balance, &books->sheet->balances) {
		if (!balance->is_total || balance_surplus(balance) > 0)
			continue;
		array_push(&books->accounts, (struct account){balance, balance_lost(balance)});
		slice_for_each (member, &books->sheet->members, balance->members)
			books->account_of[member->element] = (uint32_t)books->accounts.n;
	}
}

/* Lists the lossy accounts that the flow crosses. Returns whether it also runs outside all. */
static bool find_involved(struct books *books, const struct balance *flow)
{
	bool outside = false;

	books->involved.n = 0;
	slice_for_each (member, &books->sheet->members, flow->members) {
		const struct account *account = account_for(books, member);

		outside |= !account;
		if (account && balance_lost(account->total) > 0)
			id_list_add(&books->involved, (uint32_t)(account - books->accounts.at));
	}
	return outside;
}

/* Keeps the members that belong to this account, or for NULL to none. */
static void narrow(const struct books *books, struct balance *flow, const struct account *to)
{
	struct member *members = books->sheet->members.at + flow->members.first;
	uint32_t kept = 0;

	for (uint32_t i = 0; i < flow->members.n; i++)
		if (account_for(books, &members[i]) == to)
			members[kept++] = members[i];
	flow->members.n = kept;
}

static uint64_t claim(struct account *account, uint64_t lost)
{
	uint64_t claimed = MIN(lost, account->unexplained);

	account->unexplained -= claimed;
	return claimed;
}

static void forgive(struct balance *balance, uint64_t packets)
{
	balance->out.packets += packets;
	balance->has_bytes &= packets == 0;
}

/* A flow keeps its loss where that lies in one account, unless the total is exact and it is not. */
static bool keep_with_flow(struct books *books, struct balance *flow)
{
	if (find_involved(books, flow) || books->involved.n != 1)
		return false;

	struct account *account = &books->accounts.at[books->involved.at[0]];

	if (account->total->members.n == 1 && flow->members.n > 1)
		return false;
	narrow(books, flow, account);
	forgive(account->total, claim(account, balance_lost(flow)));
	return true;
}

static void leave_to_totals(struct books *books, struct balance *flow)
{
	bool outside = find_involved(books, flow);

	array_for_each (number, &books->involved)
		forgive(flow, claim(&books->accounts.at[*number], balance_lost(flow)));
	if (balance_lost(flow) == 0)
		flow->members.n = 0;
	else if (outside)
		narrow(books, flow, NULL);
}

void reconcile(const struct fabric *fabric, struct sheet *sheet)
{
	struct books books = {.sheet = sheet};
	id_list pending = {0};
	size_t n_pending = 0;

	for (uint32_t i = 0; i < sheet->balances.n; i++)
		if (!sheet->balances.at[i].is_total && balance_lost(&sheet->balances.at[i]) > 0)
			array_push(&pending, i);
	if (pending.n == 0)
		return;

	books.account_of = mem_zeroed(fabric_element_count(fabric), sizeof *books.account_of);
	open_accounts(&books);
	array_for_each (number, &pending)
		if (!keep_with_flow(&books, &sheet->balances.at[*number]))
			pending.at[n_pending++] = *number;
	for (size_t i = 0; i < n_pending; i++)
		leave_to_totals(&books, &sheet->balances.at[pending.at[i]]);

	free(books.account_of);
	array_free(&books.accounts);
	array_free(&books.involved);
	array_free(&pending);
}
