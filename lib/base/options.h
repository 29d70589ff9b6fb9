/* A verb's command line. One table gives the parser, the ranges and the help. */
#pragma once

#include <stdint.h>

#include "lib/base/array.h"
#include "lib/base/error.h"

typedef ARRAY(const char *) string_list;

/* For calls that take an argv which, despite its type, they do not write through. */
static inline char **string_list_argv(const string_list *list)
{
	union {
		const char **readable;
		char **writable;
	} argv = {list->at};

	return argv.writable;
}

/* Set one of the five destinations. What it holds beforehand is the default. */
struct option_spec {
	const char *name; /* NULL ends the table */
	char letter;
	const char *value_name;
	const char *help;
	bool required;

	bool *flag;
	const char **string;
	string_list *strings; /* may be repeated */
	int64_t *integer;
	double *real;
	double min;
	double max;
};

struct command {
	const char *verb;
	const char *usage; /* what follows the verb */
	const char *about;
	const char *examples;
	const struct option_spec *options;
	/* Where operands go, in order; NULL if the verb takes none. The caller frees the lists. */
	string_list *operands;
};

/* Exits after --help, and with EXIT_ERROR after a mistake. */
void options_parse(const struct command *command, int argc, char **argv);

bool options_parse_real(const char *text, double min, double max, double *value);
bool options_parse_integer(const char *text, double min, double max, int64_t *value);

/* The option that most verbs share. */
#define OPTION_FABRIC(destination)                                                \
	{                                                                         \
		"fabric", 'f', "FILE", "the fabric file", .required = true,       \
							  .string = (destination) \
	}
