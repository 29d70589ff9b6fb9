/*
 * The one error convention: a function that can fail returns false or NULL and describes the
 * failure in the caller's struct error. The text is for a person: place, value, remedy.
 */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

/* The exit status of every verb that could not do its job. */
#define EXIT_ERROR 2

struct error {
	char text[1024];
};

void error_format(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
void error_format_place(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Both yield false, so that `return error_set(...)` fails in one statement. */
#define error_set(...) (error_format(__VA_ARGS__), false)
/* Puts "PLACE: " in front of an error that a callee has set. */
#define error_place(...) (error_format_place(__VA_ARGS__), false)
