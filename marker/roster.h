/* All of a host's posts. Ports come and go, and the roster keeps the journal told. */
#pragma once

#include "marker/journal.h"
#include "marker/settings.h"

/*
 * Opens every port of the host. One that is missing is waited for; one that is refused is an
 * error, as is finding none. The arguments must outlive the roster.
 */
struct roster *roster_create(const struct mark_settings *settings, const struct fabric *fabric,
                             node_id host, struct journal *journal, struct error *error);

/* Restores every port. */
void roster_destroy(struct roster *roster);

void roster_flip(struct roster *roster, int colour);

/* Both add to the journal. A port that has failed is closed. */
void roster_read(struct roster *roster);
void roster_read_vitals(struct roster *roster);

/*
 * Looks for the ports that are missing or were closed, and says whether it opened one. That can be
 * slow, so call it once a block, at leisure. It looks less often the longer they stay away.
 */
bool roster_recover(struct roster *roster);
