#include "lib/wire/walk.h"

#include <string.h>

#include "lib/base/suggest.h"

void walk_start(struct walk *walk, struct problems *problems)
{
	*walk = (struct walk){.problems = problems};
	text_add(&walk->place, "%s", "");
}

void walk_finish(struct walk *walk)
{
	array_free(&walk->place);
	array_free(&walk->parents);
}

json_t *walk_enter(struct walk *walk, const json_t *object, const char *key)
{
	array_push(&walk->parents, walk->place.n);
	text_add(&walk->place, "%s%.80s", walk->place.n > 0 ? "." : "", key);
	return json_member(object, key);
}

json_t *walk_enter_index(struct walk *walk, const json_t *array, size_t index)
{
	array_push(&walk->parents, walk->place.n);
	text_add(&walk->place, "[%zu]", index);
	return json_array_get(array, index);
}

void walk_leave(struct walk *walk)
{
	walk->place.n = walk->parents.at[--walk->parents.n];
	walk->place.at[walk->place.n] = '\0';
}

bool walk_expect(struct walk *walk, const json_t *value, json_type type, const char *example)
{
	if (value && json_typeof(value) == type)
		return true;
	walk_error(walk, "is %s; write it like %s", json_excerpt(value).s, example);
	return false;
}

bool walk_whole(struct walk *walk, const json_t *value, int64_t min, int64_t max, int64_t *number)
{
	struct error error;

	if (json_whole(value, min, max, number, &error))
		return true;
	walk_error(walk, "%s", error.text);
	return false;
}

static void check_key(struct walk *walk, const char *key, const char *const *known)
{
	struct suggestion suggestion = {.typed = key};
	text_buffer choices = {0};

	for (size_t i = 0; known[i]; i++)
		if (strcmp(key, known[i]) == 0)
			return;

	for (size_t i = 0; known[i]; i++) {
		suggest_consider(&suggestion, known[i]);
		text_add(&choices, "%s%s", i == 0 ? "the keys here are " : ", ", known[i]);
	}
	walk_problem(walk, suggestion.best ? PROBLEM_MISSPELT : PROBLEM_WARNING,
	             "unknown key \"%.80s\" is ignored; %s", key,
	             suggest_phrase(&suggestion, choices.at));
	array_free(&choices);
}

void walk_check_keys(struct walk *walk, json_t *object, const char *const *known)
{
	const char *key;
	json_t *value;

	json_object_foreach (object, key, value)
		check_key(walk, key, known);
}

void walk_strings(struct walk *walk, const json_t *value, const char *example,
                  void (*visit)(struct walk *walk, const char *string, void *context),
                  void *context)
{
	if (value && !json_is_array(value) && walk_expect(walk, value, JSON_STRING, example))
		visit(walk, json_string_value(value), context);

	for (size_t i = 0; i < json_array_size(value) && !problems_overflow(walk->problems); i++) {
		const json_t *item = walk_enter_index(walk, value, i);

		if (walk_expect(walk, item, JSON_STRING, example))
			visit(walk, json_string_value(item), context);
		walk_leave(walk);
	}
}
