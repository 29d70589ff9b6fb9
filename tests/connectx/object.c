#include "tests/connectx/object.h"

#include <errno.h>
#include <stdio.h>

/* Ids fill all three of their bytes, so that a field that is read askew shows. */
#define FIRST_ID 0xa1b2c3

struct connectx connectx;
struct object *object_newest;

void object_abort(const char *why)
{
	fprintf(stderr, "fake ConnectX: %s\n", why);
	abort();
}

void *object_refuse(int code)
{
	errno = code;
	return NULL;
}

bool object_command(void)
{
	return ++connectx.commands != connectx.failing_command;
}

struct object *object_get(const void *handle, enum kind kind)
{
	object_for_each (object)
		if (object == handle && object->kind == kind)
			return object;
	object_abort("a stale handle, or one of the wrong kind");
}

struct object *object_of_context(struct ibv_context *context)
{
	return object_get(verbs_get_ctx(context), KIND_CONTEXT);
}

void *object_create(struct ibv_context *context, const struct object *model)
{
	static uint32_t next_id = FIRST_ID;

	if (!object_command())
		return object_refuse(EIO);

	struct object *object = mem_copy(model, 1, sizeof *model);

	object->id = next_id++;
	object->context = context ? object_of_context(context) : NULL;
	object->older = object_newest;
	object_newest = object;
	if (connectx.after_command)
		connectx.after_command();
	return object;
}

int object_destroy(void *handle, enum kind kind)
{
	struct object *doomed = object_get(handle, kind);
	struct object **link = &object_newest;

	object_for_each (user)
		if (user->context == doomed || user->matcher == doomed || user->rewrite == doomed ||
		    user->counter == doomed || user->table == doomed || user->group == doomed)
			object_abort("an object was destroyed before one that uses it");

	while (*link != doomed)
		link = &(*link)->older;
	*link = doomed->older;
	free(doomed);
	if (connectx.after_command)
		connectx.after_command();
	return 0;
}

size_t connectx_objects(void)
{
	size_t n = 0;

	object_for_each (object)
		n++;
	return n;
}

void connectx_kill(void)
{
	while (object_newest)
		object_destroy(object_newest, object_newest->kind);
}
