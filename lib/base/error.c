#include "lib/base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(struct error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(error->text, sizeof error->text, format, args);
	va_end(args);
}

void error_format_place(struct error *error, const char *format, ...)
{
	struct error cause = *error;
	char place[sizeof error->text / 2];
	va_list args;

	va_start(args, format);
	vsnprintf(place, sizeof place, format, args);
	va_end(args);
	error_format(error, "%s: %s", place, cause.text);
}
