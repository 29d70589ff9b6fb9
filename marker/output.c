#include "marker/output.h"

#include <poll.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/process.h"
#include "lib/wire/report_json.h"

/* How long a full pipe gets to drain, as a share of a block. */
#define PATIENCE_DIVISOR 10

static uint64_t add_up(const struct report *report, const report_rows *rows,
                       enum direction direction)
{
	uint64_t packets = 0;

	array_for_each (row, rows)
		if (point_direction(*report_row_points(report, row)) == direction)
			packets += row->packets;
	return packets;
}

static void print_direction(const struct report *report, enum direction direction)
{
	uint64_t uncoloured = add_up(report, &report->uncoloured, direction);
	bool seen = false;

	array_for_each (point, &report->sees)
		seen |= point_direction(*point) == direction;
	printf("  %s %s", direction == DIRECTION_TX ? "sent" : "received",
	       seen ? text_count(add_up(report, &report->counts, direction)).s : "not counted");
	if (uncoloured > 0)
		printf(" (and %s on other DSCPs)", text_count(uncoloured).s);
}

static void print_totals(const struct marking *marking, const struct report *report)
{
	printf("%s  DSCP %u", text_time(report->block * marking->interval_ms).s,
	       marking->dscp[marking_colour(report->block)]);
	print_direction(report, DIRECTION_TX);
	print_direction(report, DIRECTION_RX);
	puts(report->complete ? "" : "  incomplete");
}

/* Waiting for a reader would stop the flips, on which every other tap depends. */
static bool has_room(struct output *output)
{
	int patience_ms = (int)(output->fabric->marking.interval_ms / PATIENCE_DIVISOR);
	bool stalled = poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, patience_ms) == 0;

	if (stalled && !output->stalled)
		log_warning("standard output is not being read; marking goes on, and reports are "
		            "dropped until it is");
	output->stalled = stalled;
	return !stalled;
}

void output_report(const struct report *report, void *context)
{
	struct output *output = context;

	if (output->failed || !has_room(output))
		return;
	if (output->json)
		report_write(output->fabric, report, stdout);
	else
		print_totals(&output->fabric->marking, report);
	output->failed = !process_flush_output(&output->error);
}
