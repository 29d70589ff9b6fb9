/* "Did you mean ...?": the known word that is closest to a mistyped one. */
#pragma once

#include <stddef.h>

struct suggestion {
	const char *typed;
	const char *best; /* NULL while nothing is close */
	size_t distance;
	char phrase[320];
};

void suggest_consider(struct suggestion *suggestion, const char *known);

/* `did you mean "BEST"?`, or `otherwise` if nothing was close. */
const char *suggest_phrase(struct suggestion *suggestion, const char *otherwise);
