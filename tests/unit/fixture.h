/* What many tests need. In their JSON, single quotes stand for double ones. */
#pragma once

#include "lib/wire/problems.h"
#include "localizer/analysis/analysis.h"
#include "localizer/analysis/window.h"

/* NULL if `problems` then holds an error. */
struct fabric *fixture_try_fabric(const char *json, struct problems *problems);
struct fabric *fixture_fabric(const char *json);

bool fixture_try_report(const struct fabric *fabric, const char *json, struct report *report,
                        struct error *error);
/* Parses a report into the window. */
void fixture_report(const struct fabric *fabric, struct window *window, const char *format, ...)
	PRINTF_LIKE(3, 4);

extern const struct analysis_settings fixture_settings;

/* Analyses the window and frees it. The findings are sorted. */
finding_list fixture_analyse(const struct fabric *fabric, struct window *window,
                             struct analysis_settings settings);

/* "loss exact tor1 3; tap inferred tor2", valid until the next call. */
const char *fixture_summary(const finding_list *findings);
