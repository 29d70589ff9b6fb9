/* What `mark --check` has found, item by item, and how it is shown. */
#pragma once

#include <stdio.h>

#include "lib/base/array.h"
#include "lib/base/error.h"

enum grade {
	GRADE_OK,
	GRADE_WARN, /* worth a look, or could not be told; the host may still be ready */
	GRADE_FAIL,
};

struct checklist_item {
	char *subject;
	const char *topic;
	enum grade grade;
	char *text;
};

/* A zeroed checklist is empty. */
struct checklist {
	ARRAY(struct checklist_item) items;
	const char *subject; /* of the items that are added next: the host, or one of its ports */
};

/* `topic` is a literal. */
void checklist_add(struct checklist *list, const char *topic, enum grade grade, const char *format,
                   ...) PRINTF_LIKE(4, 5);

size_t checklist_count(const struct checklist *list, enum grade grade);

/* Items under their subjects, and a last line that says whether the host is ready. */
void checklist_print(const struct checklist *list, const char *host, FILE *out);

/* One line for the whole host, so that a fleet's answers can be concatenated. */
void checklist_print_json(const struct checklist *list, const char *host, FILE *out);

void checklist_free(struct checklist *list);
