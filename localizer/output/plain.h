/* Findings for a person who has just been woken: what broke first, then the proof. */
#pragma once

#include <stdio.h>

#include "localizer/analysis/coverage.h"
#include "localizer/analysis/finding.h"

void plain_print_finding(const struct fabric *fabric, const struct finding *finding, FILE *to);

void plain_print_outcome(const struct fabric *fabric, const struct outcome *outcome,
                         const struct coverage_extent *extent, bool has_gaps, FILE *to);
void plain_print_gaps(const sentence_list *gaps, FILE *to);
