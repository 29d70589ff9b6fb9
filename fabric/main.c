/* dyetrace fabric: tools for the fabric file. */
#include <stdio.h>

#include "fabric/check.h"
#include "lib/base/log.h"
#include "lib/base/options.h"
#include "lib/base/process.h"
#include "lib/wire/fabric_file.h"

static void print_problems(const char *name, const struct problems *problems)
{
	size_t total = 0;

	array_for_each (problem, &problems->kept)
		fprintf(stderr, "%s: %s: %s\n", name,
		        problem->level == PROBLEM_ERROR ? "error" : "warning", problem->text);
	for (enum problem_level level = 0; level < PROBLEM_LEVELS; level++)
		total += problems->count[level];

	if (problems_overflow(problems))
		fprintf(stderr, "%s: stopped after %d errors\n", name, PROBLEMS_KEPT_MAX);
	else if (total > problems->kept.n)
		fprintf(stderr, "%s: and %zu more warnings\n", name, total - problems->kept.n);
}

static void print_summary(const char *name, const struct fabric *fabric)
{
	const struct marking *marking = &fabric->marking;
	size_t hosts = 0;
	size_t link_ends = 0;

	array_for_each (node, &fabric->nodes)
		hosts += node->is_host;
	array_for_each (port, &fabric->ports)
		link_ends += port->peer != ID_NONE;

	size_t switches = fabric->nodes.n - hosts;
	size_t links = link_ends / 2;

	printf("%s is valid: %s host%s, %s switch%s, %s link%s, %s listed tap%s; DSCP %d and %d "
	       "alternate every %s.\n",
	       name, text_count(hosts).s, text_plural(hosts), text_count(switches).s,
	       switches == 1 ? "" : "es", text_count(links).s, text_plural(links),
	       text_count(fabric->taps.n).s, text_plural(fabric->taps.n), marking->dscp[0],
	       marking->dscp[1], text_duration(marking->interval_ms).s);
}

static int check(const char *path)
{
	struct problems problems = {0};
	struct error error;
	struct reader *file = fabric_file_open(path, &error);

	if (!file)
		return log_failure(&error);

	struct fabric *fabric = fabric_file_parse(file->data, file->size, &problems);
	int status = fabric ? EXIT_SUCCESS : EXIT_ERROR;

	if (fabric)
		check_fabric(fabric, &problems);
	print_problems(file->name, &problems);
	if (fabric)
		print_summary(file->name, fabric);

	problems_free(&problems);
	fabric_destroy(fabric);
	reader_destroy(file);
	return process_flush_output(&error) ? status : log_failure(&error);
}

int main(int argc, char **argv)
{
	const char *path = NULL;
	string_list operands = {0};
	const struct command command = {
		.verb = "fabric",
		.usage = "check -f FABRIC",
		.about = "Checks a fabric file, and names each mistake with its place and remedy.\n"
			 "Exits 0 if the file can be used, even with warnings, and 2 if not.\n",
		.examples = "  dyetrace fabric check -f examples/last-hop/fabric.json\n",
		.options = (const struct option_spec[]){OPTION_FABRIC(&path), {0}},
		.operands = &operands,
	};

	options_parse(&command, argc, argv);

	bool is_check = operands.n == 1 && strcmp(operands.at[0], "check") == 0;

	array_free(&operands);
	if (!is_check)
		return log_failure(&(struct error){"write: dyetrace fabric check -f FABRIC"});
	return check(path);
}
