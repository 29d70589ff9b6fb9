#include "marker/output.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/wire/report_json.h"

/* How long a full pipe gets to drain, as a share of a block. */
#define PATIENCE_DIVISOR 10
#define LAST_PATIENCE_MS 1000
#define BACKLOG_MAX ((size_t)4 << 20)

static uint64_t add_up(const struct report *report, const report_rows *rows,
                       enum direction direction)
{
	uint64_t packets = 0;

	array_for_each (row, rows)
		if (point_direction(*report_row_points(report, row)) == direction)
			packets += row->packets;
	return packets;
}

static void print_direction(const struct report *report, enum direction direction, FILE *to)
{
	uint64_t uncoloured = add_up(report, &report->uncoloured, direction);
	bool seen = false;

	array_for_each (point, &report->sees)
		seen |= point_direction(*point) == direction;
	fprintf(to, "  %s %s", direction == DIRECTION_TX ? "sent" : "received",
	        seen ? text_count(add_up(report, &report->counts, direction)).s : "not counted");
	if (uncoloured > 0)
		fprintf(to, " (and %s on other DSCPs)", text_count(uncoloured).s);
}

static void print_totals(const struct marking *marking, const struct report *report, FILE *to)
{
	fprintf(to, "%s  DSCP %u", text_time(report->block * marking->interval_ms).s,
	        marking->dscp[marking_colour(report->block)]);
	print_direction(report, DIRECTION_TX, to);
	print_direction(report, DIRECTION_RX, to);
	fputs(report->complete ? "\n" : "  incomplete\n", to);
}

/* Writes for as long as the reader keeps up. A pipe that polls as writable takes PIPE_BUF bytes. */
static void drain(struct output *output, int64_t patience_ms)
{
	int64_t deadline_ns = clock_monotonic_ns() + patience_ms * NS_PER_MS;
	size_t done = 0;

	while (done < output->backlog.n && !output->failed) {
		int left_ms = (int)(MAX(0, deadline_ns - clock_monotonic_ns()) / NS_PER_MS);

		if (poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, left_ms) <= 0)
			break;

		ssize_t written = write(STDOUT_FILENO, output->backlog.at + done,
		                        MIN(output->backlog.n - done, PIPE_BUF));

		if (written < 0) {
			output->failed = true;
			error_format(&output->error, "cannot write to standard output: %s",
			             strerror(errno));
		}
		done += (size_t)MAX(written, 0);
	}
	output->backlog.n -= done;
	if (done > 0)
		memmove(output->backlog.at, output->backlog.at + done, output->backlog.n);
}

static void enqueue(struct output *output, const struct report *report)
{
	char *text;
	size_t size;
	FILE *to = mem_check(open_memstream(&text, &size));

	if (output->json)
		report_write(output->fabric, report, to);
	else
		print_totals(&output->fabric->marking, report, to);
	fclose(to);

	array_reserve(&output->backlog, output->backlog.n + size);
	memcpy(output->backlog.at + output->backlog.n, text, size);
	output->backlog.n += size;
	free(text);
}

void output_report(const struct report *report, void *context)
{
	struct output *output = context;

	if (output->backlog.n < BACKLOG_MAX)
		enqueue(output, report);
	drain(output, output->stalled ? 0 : output->fabric->marking.interval_ms / PATIENCE_DIVISOR);

	bool stalled = output->backlog.n > 0 && !output->failed;

	if (stalled && !output->stalled)
		log_warning("standard output is not being read; marking goes on, and reports past "
		            "%d MiB are dropped",
		            (int)(BACKLOG_MAX >> 20));
	output->stalled = stalled;
}

void output_finish(struct output *output)
{
	drain(output, LAST_PATIENCE_MS);
	array_free(&output->backlog);
}
