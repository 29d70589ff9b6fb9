#include "marker/backend/bpf/flows.h"

#include <bpf/bpf.h>
#include <errno.h>

#define BATCH_SIZE 256

_Static_assert(sizeof(struct flow) == sizeof(struct program_flow) && PROGRAM_RX == DIRECTION_RX &&
                       PROGRAM_TX == DIRECTION_TX && PROGRAM_UNCOLOURED == BACKEND_UNCOLOURED,
               "the programs and the daemon must agree");

static void take_flow(struct flows *flows, const struct flow *flow,
                      const struct program_totals *now, struct backend_reading *reading)
{
	uint32_t number = intern_add(&flows->numbers, flow, sizeof *flow);

	if (number == flows->totals.n)
		array_push(&flows->totals, (struct program_totals){0});

	for (enum direction direction = DIRECTION_RX; direction <= DIRECTION_TX; direction++) {
		for (int colour = 0; colour < PROGRAM_COLOURS; colour++) {
			const struct program_total *total = &now->of[direction][colour];
			struct program_total *before =
				&flows->totals.at[number].of[direction][colour];
			struct backend_count count = {
				.direction = direction,
				.colour = colour,
				.dscp = (uint8_t)now->other_dscp,
				.has_flow = true,
				.has_bytes = true,
				.flow = *flow,
				.packets = total->packets - before->packets,
				.bytes = total->bytes - before->bytes,
			};

			if (count.packets > 0 || count.bytes > 0)
				array_push(&reading->counts, count);
			*before = *total;
		}
	}
}

static bool take_table(struct flows *flows, int fd, bool empty_it, struct backend_reading *reading)
{
	struct flow keys[BATCH_SIZE];
	struct program_totals values[BATCH_SIZE];
	uint64_t position;

	for (void *from = NULL;; from = &position) {
		uint32_t n = BATCH_SIZE;
		int status = (empty_it ? bpf_map_lookup_and_delete_batch : bpf_map_lookup_batch)(
			fd, from, &position, keys, values, &n, NULL);

		if (status != 0 && status != -ENOENT)
			return false;
		for (uint32_t i = 0; i < n; i++)
			take_flow(flows, &keys[i], &values[i], reading);
		if (status == -ENOENT)
			return true;
	}
}

/*
 * Deleting a flow can lose the packet that is being counted into it. So flows stay until the table
 * overflows, when counts are lost anyway, and then they all go.
 */
bool flows_read(struct flows *flows, const struct painter *painter, struct backend_reading *reading,
                struct error *error)
{
	uint64_t uncounted = painter->control->uncounted;
	bool overflowed = uncounted != flows->uncounted;

	if (!take_table(flows, painter->flows_fd, overflowed, reading))
		return error_set(error, "cannot read the flow table: %s", strerror(errno));

	reading->lost = overflowed || flows->emptied;
	flows->uncounted = uncounted;
	flows->emptied = overflowed;
	if (overflowed) {
		intern_clear(&flows->numbers);
		flows->totals.n = 0;
	}
	return true;
}

void flows_free(struct flows *flows)
{
	intern_free(&flows->numbers);
	array_free(&flows->totals);
}
