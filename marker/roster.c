#include "marker/roster.h"

#include "lib/base/log.h"
#include "marker/identity.h"
#include "marker/post.h"

#define SEARCH_PERIOD_MAX_BLOCKS 16

struct roster {
	const struct mark_settings *settings;
	const struct fabric *fabric;
	node_id host;
	struct journal *journal;

	ARRAY(struct post *) posts;
	struct backend_reading reading;
	report_nics growth;

	unsigned blocks_short; /* for how many a port has been missing */
	struct error last_refusal;
};

static bool is_posted(const struct roster *roster, const struct nic *nic)
{
	array_for_each (post, &roster->posts)
		array_for_each (port, &nic->ports)
			if (id_list_has(&(*post)->nic.ports, *port))
				return true;
	return false;
}

static bool is_full(const struct roster *roster)
{
	size_t ports = 0;

	array_for_each (post, &roster->posts)
		ports += (*post)->nic.ports.n;
	return ports == roster->fabric->nodes.at[roster->host].ports.n;
}

static bool add_post(struct roster *roster, struct nic *nic, struct error *error)
{
	struct post *post = post_create(roster->settings, roster->fabric, nic, error);

	if (!post)
		return false;
	array_push(&roster->posts, post);
	journal_watch(roster->journal, &post->nic.ports, post->backend->counts);
	return true;
}

static bool explain_missing(const struct roster *roster, const id_list *missing,
                            struct error *error)
{
	static const char why[] =
		"no interface or RoCE port of this machine has its name or address";
	const struct fabric *fabric = roster->fabric;

	if (roster->posts.n == 0 && missing->n == 0)
		return error_set(error, "%s has no ports in %s; add them, or its links",
		                 roster->settings->node, roster->settings->fabric_path);
	if (roster->posts.n == 0)
		return error_set(error, "%s: %s; check --node, and the port's name in %s",
		                 fabric->ports.at[missing->at[0]].name, why,
		                 roster->settings->fabric_path);

	array_for_each (port, missing)
		log_warning("%s: %s; it is not measured until one has",
		            fabric->ports.at[*port].name, why);
	return true;
}

struct roster *roster_create(const struct mark_settings *settings, const struct fabric *fabric,
                             node_id host, struct journal *journal, struct error *error)
{
	struct roster *roster = mem_zeroed(1, sizeof *roster);
	nic_list nics = {0};
	id_list missing = {0};

	*roster = (struct roster){settings, fabric, host, journal};
	nic_find_all(fabric, host, &nics, &missing);

	enum identity identity = identity_check(fabric, host, &nics, error);
	bool ok = identity != IDENTITY_WRONG;

	if (identity == IDENTITY_DOUBTFUL && nics.n > 0)
		log_warning("%s", error->text);
	array_for_each (nic, &nics)
		ok = ok && add_post(roster, nic, error);
	ok = ok && explain_missing(roster, &missing, error);
	nic_list_free(&nics);
	array_free(&missing);

	if (ok)
		return roster;
	roster_destroy(roster);
	return NULL;
}

void roster_destroy(struct roster *roster)
{
	if (!roster)
		return;
	array_for_each (post, &roster->posts)
		post_destroy(*post);
	array_free(&roster->posts);
	array_free(&roster->reading.counts);
	array_free(&roster->growth);
	free(roster);
}

void roster_flip(struct roster *roster, int colour)
{
	array_for_each (post, &roster->posts)
		post_flip(*post, colour);
}

static void dismiss_failed(struct roster *roster)
{
	size_t kept = 0;

	array_for_each (post, &roster->posts) {
		if (!(*post)->failed) {
			roster->posts.at[kept++] = *post;
			continue;
		}
		journal_watch(roster->journal, &(*post)->nic.ports, (bool[2]){false, false});
		post_destroy(*post);
		roster->blocks_short = 0;
	}
	roster->posts.n = kept;
}

void roster_read(struct roster *roster)
{
	array_for_each (post, &roster->posts) {
		post_read(*post, &roster->reading);
		journal_add(roster->journal, &(*post)->nic.ports, &roster->reading);
	}
	dismiss_failed(roster);
}

void roster_read_vitals(struct roster *roster)
{
	roster->growth.n = 0;
	array_for_each (post, &roster->posts)
		vitals_read((*post)->vitals, &roster->growth);
	journal_add_vitals(roster->journal, &roster->growth);
}

/* After 1, 2, 4... blocks, up to the longest period. */
static bool search_is_due(unsigned blocks_short)
{
	return (blocks_short & (blocks_short - 1)) == 0 ||
	       blocks_short % SEARCH_PERIOD_MAX_BLOCKS == 0;
}

bool roster_recover(struct roster *roster)
{
	size_t before = roster->posts.n;
	nic_list nics = {0};
	id_list missing = {0};
	struct error error;

	if (is_full(roster) || !search_is_due(++roster->blocks_short))
		return false;

	nic_find_all(roster->fabric, roster->host, &nics, &missing);
	array_for_each (nic, &nics) {
		if (is_posted(roster, nic) || add_post(roster, nic, &error))
			continue;
		if (strcmp(error.text, roster->last_refusal.text) != 0)
			log_warning("%s", error.text);
		roster->last_refusal = error;
	}
	nic_list_free(&nics);
	array_free(&missing);
	return roster->posts.n > before;
}
