/*
 * Which of a tap's points saw a frame? The source MAC names the neighbour that it came from and
 * the destination MAC the one that it goes to. Where they cannot decide, the answer is a group
 * or "unobserved", never a guess. Answers are remembered, so each pair is worked out once.
 */
#pragma once

#include "lib/model/report.h"

struct attribution;

struct placement {
	/*
	 * FATE_COUNTED: it passed one of the points. FATE_UNATTRIBUTED: it may have passed any of
	 * them, or several. FATE_ELSEWHERE: it passed none that the tap sees.
	 */
	enum fate fate;
	uint32_t first_point; /* in attribution_points(); equal sets have equal offsets */
	uint32_t n_points;
	bool by_macs_alone; /* it holds for every flow with these MACs */
};

struct attribution *attribution_create(const struct fabric *fabric, tap_id tap);
void attribution_destroy(struct attribution *attribution);

struct placement attribution_place(struct attribution *attribution, struct mac src, struct mac dst,
                                   const struct flow *flow);

const id_list *attribution_points(const struct attribution *attribution);
