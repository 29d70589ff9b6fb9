/*
 * The marker's reports on standard output: JSON lines, or a line of totals for a person. Waiting
 * for a reader would stop the flips, on which every other tap depends, so what it does not take
 * promptly waits in a bounded backlog.
 */
#pragma once

#include "lib/model/report.h"

struct output {
	const struct fabric *fabric;
	bool json;
	ARRAY(char) backlog;
	bool stalled; /* the reader has stopped reading */
	bool failed;
	struct error error; /* why */
};

/* A journal_sink for a struct output. */
void output_report(const struct report *report, void *context);

/* Gives the reader a last moment for the backlog, and frees it. */
void output_finish(struct output *output);
