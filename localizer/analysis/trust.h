/*
 * Whose counts can be subtracted? A mirror is a lossy instrument, and blaming a healthy link is
 * the worst that dyetrace can do. So each block is screened before it is judged, and a tap or a
 * sender that it shows to be unsound is left out: the answer gets wider, never wrong.
 *
 * Distrust reaches TRUST_HORIZON blocks to either side, since real loss can cancel the evidence
 * in any one block. A block is therefore judged only when that many later ones are screened.
 */
#pragma once

#include "localizer/analysis/subtract.h"
#include "localizer/analysis/trouble.h"

#define TRUST_HORIZON 16

struct trust;

/* It borrows the subtractor, and notes what it finds in `troubles`. */
struct trust *trust_create(const struct fabric *fabric, struct subtractor *subtractor,
                           struct troubles *troubles);
void trust_destroy(struct trust *trust);

/* Blocks are screened in order. */
void trust_screen(struct trust *trust, const struct block *block);

/* Subtracts what can be trusted. No block past this one's horizon may have been screened. */
struct subtraction_tally trust_subtract(struct trust *trust, const struct block *block,
                                        struct sheet *sheet);
