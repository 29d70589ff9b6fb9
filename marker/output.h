/* The marker's reports on standard output: JSON lines, or a line of totals for a person. */
#pragma once

#include "lib/model/report.h"

struct output {
	const struct fabric *fabric;
	bool json;
	bool stalled; /* the reader has stopped reading */
	bool failed;
	struct error error; /* why */
};

/* A journal_sink for a struct output. */
void output_report(const struct report *report, void *context);
