/* Judges a self-test from the records of its two ends. It does no I/O. */
#pragma once

#include "marker/selftest/record.h"

/* From best to worst. */
enum outcome {
	OUTCOME_PASSED,
	OUTCOME_UNTESTED,
	OUTCOME_FAILED,
};

struct verdict_case {
	const struct record *ends; /* two */
	const char *names[2];
	struct marking marking;
};

/* Adds a line for each check to `text`, and returns the worst outcome among them. */
enum outcome verdict_give(const struct verdict_case *test, text_buffer *text);
