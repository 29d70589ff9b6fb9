/* Turns the programs' running totals into what each flow has added since the last look. */
#pragma once

#include "marker/backend/bpf/painter.h"

/* A zeroed record goes with a new painter. */
struct flows {
	ARRAY(struct program_total) totals; /* by slot and colour, as last read */
	uint64_t uncounted;
	bool emptied; /* by the last read */
};

void flows_read(struct flows *flows, struct painter *painter, struct backend_reading *reading);
void flows_free(struct flows *flows);
