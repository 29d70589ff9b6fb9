/* A NIC at work: its lock, its back end and its own counters. */
#pragma once

#include "marker/settings.h"
#include "marker/vitals.h"

struct post {
	struct nic nic;
	struct backend *backend;
	struct vitals *vitals;
	bool failed;
	bool losing; /* the last reading lost counts */
	int lock_fd;
};

/*
 * Opens the NIC with the back end that suits it, unless that could do harm, and logs the choice.
 * It changes no packet before the first flip. Empties `nic`, even if it fails.
 */
struct post *post_create(const struct mark_settings *settings, const struct fabric *fabric,
                         struct nic *nic, struct error *error);

/* Restores the NIC. */
void post_destroy(struct post *post);

/* Trouble with either is logged and sets `failed`. A failed post is only fit to be destroyed. */
void post_flip(struct post *post, int colour);
/* Replaces the reading, which is `lost` if the post has failed. */
void post_read(struct post *post, struct backend_reading *reading);
