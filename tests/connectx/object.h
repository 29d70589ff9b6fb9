/* The fake NIC's own: everything that the marker can create is an object in one list. */
#pragma once

#include <infiniband/mlx5dv.h>

#include "tests/connectx/connectx.h"

#define OUTER_HEADERS_SIZE 0x40
#define PRIORITIES 16

enum kind {
	KIND_CONTEXT,
	KIND_MATCHER,
	KIND_REWRITE,
	KIND_RULE,
	KIND_COUNTER,
	KIND_TABLE,
	KIND_GROUP,
	KIND_ENTRY,
};

struct object {
	/* First, so that a handle is its object. libmlx5's own handles are opaque. */
	union {
		struct verbs_context verbs;
		struct ibv_flow flow;
		struct ibv_flow_action action;
	} handle;

	enum kind kind;
	uint32_t id;
	struct object *older;
	struct object *context;

	bool devx;                         /* context */
	enum direction direction;          /* matcher */
	uint16_t priority;                 /* matcher */
	uint8_t match[OUTER_HEADERS_SIZE]; /* a matcher's mask, a rule's value */
	uint8_t dscp;                      /* rewrite */
	uint64_t packets;                  /* counter */
	bool allows;                       /* entry */

	/* What it depends on. */
	struct object *matcher;
	struct object *rewrite;
	struct object *counter;
	struct object *table;
	struct object *group;
};

extern struct object *object_newest;

#define object_for_each(each) for (struct object *each = object_newest; each; each = each->older)

/* Counts a command, and says whether the test lets it succeed. */
bool object_command(void);

/* Sets errno and returns NULL. */
void *object_refuse(int code);

/* Copies `model` into the list. Returns NULL if this is the command that has to fail. */
void *object_create(struct ibv_context *context, const struct object *model);
int object_destroy(void *handle, enum kind kind);

/* Aborts unless the handle is a live object of this kind. */
struct object *object_get(const void *handle, enum kind kind);
struct object *object_of_context(struct ibv_context *context);

_Noreturn void object_abort(const char *why);
