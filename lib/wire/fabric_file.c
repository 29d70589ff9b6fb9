#include "lib/wire/fabric_file.h"

#include <stdio.h>
#include <string.h>

#include "lib/base/log.h"
#include "lib/wire/fabric_json.h"
#include "lib/wire/sniff.h"

static bool read_whole(struct reader *file, struct error *error)
{
	enum sniffed kind;

	if (!sniff(file, &kind, error))
		return false;
	if (kind == SNIFFED_PCAP)
		return error_set(error, "%s is a capture; -f takes the fabric file", file->name);

	while (!file->ended && MAX(file->size, file->file_size) <= FABRIC_FILE_SIZE_MAX)
		if (!reader_fill(file, file->size + 1, error))
			return false;
	if (!file->ended)
		return error_set(error, "%s is larger than a fabric file may be (%zu MiB)",
		                 file->name, FABRIC_FILE_SIZE_MAX >> 20);
	return true;
}

struct reader *fabric_file_open(const char *path, struct error *error)
{
	struct reader *file = reader_create(path, error);

	if (file && !read_whole(file, error)) {
		reader_destroy(file);
		return NULL;
	}
	return file;
}

static const char *syntax_remedy(const json_error_t *error)
{
	static const struct {
		const char *symptom;
		const char *remedy;
	} remedies[] = {
		{"duplicate object key",
	         "each name may be given once: merge the two, or rename one"},
		{"unable to decode byte", "save the file as UTF-8"},
		{"maximum parsing depth", "a fabric file nests only a few levels deep"},
		{"end of file expected", "remove what follows the closing brace"},
		{"near end of file", "the file stops early: close each bracket, or copy it again"},
		{"near '/'", "JSON has no comments: remove it"},
		{"near '#'", "JSON has no comments: remove it"},
		{"near '''", "JSON takes straight double quotes"},
		{"near '\xe2\x80", "JSON takes straight double quotes and plain spaces"},
		{"near '\xc2\xa0", "replace the no-break space with a plain one"},
		{"expected near '}'", "remove the comma before it, or close the bracket left open"},
		{"token near ']'", "remove the comma before it"},
		{"' expected near '\"", "is a comma or a colon missing before it?"},
		{"expected near '['", "is a comma missing before it?"},
	};

	for (size_t i = 0; i < LENGTH_OF(remedies); i++)
		if (strstr(error->text, remedies[i].symptom))
			return remedies[i].remedy;
	return "the file has to be JSON, with names and text in double quotes";
}

struct fabric *fabric_file_parse(const void *text, size_t size, struct problems *problems)
{
	json_error_t syntax;
	json_t *root = json_loadb(text, size, JSON_REJECT_DUPLICATES, &syntax);

	if (!root) {
		char place[64];

		snprintf(place, sizeof place, "line %d, column %d", syntax.line, syntax.column);
		problems_add(problems, PROBLEM_ERROR, place, "%s; %s", syntax.text,
		             syntax_remedy(&syntax));
		return NULL;
	}

	struct fabric *fabric = fabric_from_json(root, problems);

	json_decref(root);
	return fabric;
}

static void explain_failure(const char *name, const struct problems *problems, struct error *error)
{
	const struct problem *first = problems->kept.at;
	bool more = problems->count[PROBLEM_ERROR] + problems->count[PROBLEM_MISSPELT] > 1;

	while (first->level != PROBLEM_ERROR)
		first++;
	error_format(error, "%s: %s%s", name, first->text,
	             more ? " (dyetrace fabric check lists more)" : "");
}

struct fabric *fabric_file_read(const struct reader *file, bool quiet, struct error *error)
{
	struct problems problems = {0};
	struct fabric *fabric = fabric_file_parse(file->data, file->size, &problems);

	if (!fabric)
		explain_failure(file->name, &problems, error);
	array_for_each (problem, &problems.kept)
		if (fabric && !quiet && problem->level == PROBLEM_MISSPELT)
			log_warning("%s: %s", file->name, problem->text);
	problems_free(&problems);
	return fabric;
}

struct fabric *fabric_file_load(const char *path, bool quiet, struct error *error)
{
	struct reader *file = fabric_file_open(path, error);
	struct fabric *fabric = file ? fabric_file_read(file, quiet, error) : NULL;

	reader_destroy(file);
	return fabric;
}
