#include "marker/check/checklist.h"

#include <jansson.h>
#include <stdarg.h>
#include <string.h>

#include "lib/base/text.h"

static const char *const grade_names[] = {"ok", "warn", "fail"};

void checklist_add(struct checklist *list, const char *topic, enum grade grade, const char *format,
                   ...)
{
	struct checklist_item item = {mem_string(list->subject), topic, grade};
	va_list args;

	va_start(args, format);
	if (vasprintf(&item.text, format, args) < 0)
		item.text = NULL;
	va_end(args);
	text_make_printable(mem_check(item.text));
	array_push(&list->items, item);
}

size_t checklist_count(const struct checklist *list, enum grade grade)
{
	size_t n = 0;

	array_for_each (item, &list->items)
		n += item->grade == grade;
	return n;
}

void checklist_print(const struct checklist *list, const char *host, FILE *out)
{
	size_t failures = checklist_count(list, GRADE_FAIL);
	size_t warnings = checklist_count(list, GRADE_WARN);
	const char *subject = "";

	array_for_each (item, &list->items) {
		if (strcmp(item->subject, subject) != 0)
			fprintf(out, "%s\n", item->subject);
		subject = item->subject;
		fprintf(out, "  %-4s  %-10s  %s\n", grade_names[item->grade], item->topic,
		        item->text);
	}
	if (failures > 0)
		fprintf(out, "\n%s is not ready: %zu item%s failed.\n", host, failures,
		        text_plural(failures));
	else if (warnings > 0)
		fprintf(out, "\n%s is ready, with %zu warning%s.\n", host, warnings,
		        text_plural(warnings));
	else
		fprintf(out, "\n%s is ready.\n", host);
}

void checklist_print_json(const struct checklist *list, const char *host, FILE *out)
{
	json_t *items = json_array();

	array_for_each (item, &list->items)
		json_array_append_new(items,
		                      json_pack("{ss ss ss ss}", "subject", item->subject, "topic",
		                                item->topic, "grade", grade_names[item->grade],
		                                "text", item->text));

	json_t *all = mem_check(json_pack("{ss sb so}", "host", host, "ready",
	                                  checklist_count(list, GRADE_FAIL) == 0, "items", items));

	json_dumpf(all, out, JSON_COMPACT);
	fputc('\n', out);
	json_decref(all);
}

void checklist_free(struct checklist *list)
{
	array_for_each (item, &list->items) {
		free(item->subject);
		free(item->text);
	}
	array_free(&list->items);
}
