/* One step of a self-test: both ends write at once, on a new connection, and count. */
#pragma once

#include "marker/backend/backend.h"
#include "marker/selftest/record.h"

/* All that trials need. They own none of it. */
struct rig {
	struct flow to_peer;
	int channel;
	struct endpoint *endpoint;
	struct backend *backend; /* NULL for TRIAL_UNMARKED */
	struct record ends[2];   /* this one, then the peer */
};

/* The peer has to run the same trial. Afterwards both know both records. */
bool trial_run(struct rig *rig, enum trial_kind kind, struct error *error);
