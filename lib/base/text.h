/* Text for people: a growing string, and numbers as they like to read them. */
#pragma once

#include <stdint.h>

#include "lib/base/array.h"
#include "lib/base/error.h"

/* Terminated once anything has been added. Release it with array_free(). */
typedef ARRAY(char) text_buffer;

void text_add(text_buffer *text, const char *format, ...) PRINTF_LIKE(2, 3);

/* The caller frees the result. */
char *text_format(const char *format, ...) PRINTF_LIKE(1, 2) RETURNS_NONNULL;

/* Owns its strings. */
typedef ARRAY(char *) sentence_list;

void sentence_list_free(sentence_list *list);

/* A short string that is returned by value, to be used in place: text_count(n).s */
struct word {
	char s[48];
};

/* 1234567 as "1,234,567". */
struct word text_count(uint64_t count);

/* "250 ms", "1.75 s", "12 min", "3.5 h". */
struct word text_duration(int64_t duration_ms);

/* RFC 3339 in UTC, with milliseconds. */
struct word text_time(int64_t unix_ms);

static inline const char *text_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

bool text_is_printable(const char *string);
/* Replaces each control character with '?'. */
void text_make_printable(char *string);
