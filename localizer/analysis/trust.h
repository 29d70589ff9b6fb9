/*
 * Whose counts can be subtracted? A mirror is a lossy instrument, and blaming a healthy link is
 * the worst that dyetrace can do. So each block is screened before it is judged, and whatever it
 * shows to be unsound is left out: the answer gets wider, never wrong. A block is judged only when
 * the TRUST_HORIZON later ones are screened.
 */
#pragma once

#include "localizer/analysis/standing.h"
#include "localizer/analysis/subtract.h"

struct trust;

/* It notes what it finds in `troubles`. */
struct trust *trust_create(const struct fabric *fabric, struct troubles *troubles);
void trust_destroy(struct trust *trust);

/* Blocks are screened in order. */
void trust_screen(struct trust *trust, const struct block *block);

/* Subtracts what can be trusted. No block past this one's horizon may have been screened. */
struct subtraction_tally trust_subtract(struct trust *trust, const struct block *block,
                                        struct sheet *sheet);
