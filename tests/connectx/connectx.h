/*
 * A fake ConnectX, "mlx5_0", behind the functions of libibverbs and libmlx5 that the marker calls.
 * It refuses what Linux 6.1 refuses, aborts on what the kernel allows but would harm traffic, and
 * steers frames through the rules that are installed. It shares no layout with the marker: its
 * offsets come separately from the kernel's mlx5_ifc.h. What the firmware does is assumed.
 */
#pragma once

#include "lib/model/fabric.h"

#define CONNECTX_DEVICE "mlx5_0"
#define CONNECTX_IFINDEX 0x7fff0000 /* no real interface has it */

struct connectx {
	/* What a test sets. All zero is an up-to-date NIC in the hands of root. */
	bool absent;
	bool other_vendor;
	bool unprivileged;
	bool cannot_rewrite;
	bool cannot_steer[2]; /* by direction */
	uint8_t extra_ports;
	unsigned failing_command;    /* this one fails, counting from 1 */
	void (*after_command)(void); /* as on a real NIC, traffic does not wait for the marker */

	/* What a test reads. */
	unsigned commands; /* that create or query something */
	unsigned tables_built;
};

extern struct connectx connectx;

/* How many contexts, rules, counters and so on exist. */
size_t connectx_objects(void);

/* What kill -9 does: the kernel destroys every object, the newest first. */
void connectx_kill(void);

/* Passes a RoCE frame through one direction's tables, which may change it. False if dropped. */
bool connectx_steer(enum direction direction, uint8_t *frame);
