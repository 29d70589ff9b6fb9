/* Turns the kernel's running totals into what each flow has added since the last look. */
#pragma once

#include "lib/base/intern.h"
#include "marker/backend/bpf/painter.h"

/* A zeroed record goes with a new painter. */
struct flows {
	struct intern numbers;
	ARRAY(struct program_totals) totals; /* by number, as last read */
	uint64_t uncounted;
	bool emptied; /* by the last read */
};

bool flows_read(struct flows *flows, const struct painter *painter, struct backend_reading *reading,
                struct error *error);
void flows_free(struct flows *flows);
