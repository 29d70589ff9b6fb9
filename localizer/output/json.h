/* A finding as JSON. docs/formats.md describes it. */
#pragma once

#include <stdio.h>

#include "localizer/analysis/finding.h"

/* One line. Errors show in ferror(). */
void json_print_finding(const struct fabric *fabric, const struct finding *finding, FILE *to);
