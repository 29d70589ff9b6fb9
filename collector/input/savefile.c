#include "collector/input/savefile.h"

#include <inttypes.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/wire/packet.h"
#include "lib/wire/sniff.h"

#define CAPTURED_MAX 262144 /* libpcap's own limit */
#define LINKTYPE_LINUX_SLL 113
#define LINKTYPE_LINUX_SLL2 276

struct savefile {
	struct input input;
	struct reader *reader;
	bool swapped;
	uint32_t fractions_per_s;
	uint64_t n_frames;
};

static inline struct savefile_record record_at(const uint8_t *at, bool swapped)
{
	struct savefile_record record;

	memcpy(&record, at, sizeof record);
	if (swapped)
		record = (struct savefile_record){
			__builtin_bswap32(record.seconds),
			__builtin_bswap32(record.fraction),
			__builtin_bswap32(record.captured_length),
			__builtin_bswap32(record.original_length),
		};
	return record;
}

/* Some writers round a fraction up to a whole second. */
static inline bool is_sound(const struct savefile_record *record, uint32_t fractions_per_s)
{
	return record->captured_length - 1 < CAPTURED_MAX && record->fraction <= fractions_per_s;
}

/* Takes the whole, sound records that the buffer holds. */
static void take_frames(struct savefile *file, struct batch *batch)
{
	const uint8_t *at = file->reader->data;
	const uint8_t *end = at + file->reader->size;
	const uint32_t fractions_per_s = file->fractions_per_s;
	const int64_t fraction_ns = NS_PER_SECOND / fractions_per_s;
	const bool swapped = file->swapped;
	size_t n = 0;

	while (n < FRAME_BATCH_MAX && (size_t)(end - at) >= sizeof(struct savefile_record)) {
		struct savefile_record record = record_at(at, swapped);
		const uint8_t *data = at + sizeof record;

		if (!is_sound(&record, fractions_per_s) ||
		    (size_t)(end - data) < record.captured_length)
			break;
		batch->frames[n++] = (struct frame){
			.data = data,
			.time_ns = record.seconds * NS_PER_SECOND + record.fraction * fraction_ns,
			.captured = record.captured_length,
			.length = record.original_length,
		};
		at = data + record.captured_length;
	}
	reader_consume(file->reader, (size_t)(at - file->reader->data));
	batch->n = n;
	file->n_frames += n;
}

static bool finish(const struct savefile *file, struct batch *batch, struct error *error)
{
	const struct reader *reader = file->reader;
	bool cut = reader->size > 0 || reader->cut;

	if (file->n_frames == 0)
		return error_set(error, "%s %s; capture again while there is traffic", reader->name,
		                 cut ? "is cut short before its first whole frame"
		                     : "holds no frames");
	if (cut)
		log_warning("%s is cut short after frame %s, and was read up to there",
		            reader->name, text_count(file->n_frames).s);
	batch->ended = true;
	return true;
}

/* Buffers the next record whole, or finds that there is none. */
static bool fill_record(struct savefile *file, struct batch *batch, struct error *error)
{
	static const struct savefile_record zeros;
	struct reader *reader = file->reader;

	if (!reader_fill(reader, sizeof zeros, error))
		return false;
	/* A machine that crashed leaves zeros where the rest of the file would have been. */
	if (reader->size < sizeof zeros || memcmp(reader->data, &zeros, sizeof zeros) == 0)
		return finish(file, batch, error);

	struct savefile_record record = record_at(reader->data, file->swapped);
	size_t size = sizeof record + record.captured_length;

	if (!is_sound(&record, file->fractions_per_s))
		return error_set(
			error,
			"%s is damaged after frame %s: no valid record follows; keep the part "
			"before with: editcap -F nsecpcap -r IN OUT 1-%" PRIu64,
			reader->name, text_count(file->n_frames).s, file->n_frames);
	if (!reader_fill(reader, size, error))
		return false;
	return reader->size >= size || finish(file, batch, error);
}

static bool savefile_read(struct input *input, struct batch *batch, struct error *error)
{
	struct savefile *file = (struct savefile *)input;

	if (!fill_record(file, batch, error))
		return false;
	if (!batch->ended)
		take_frames(file, batch);
	input->done_bytes = file->reader->file_offset;
	return true;
}

static void savefile_destroy(struct input *input)
{
	struct savefile *file = (struct savefile *)input;

	reader_destroy(file->reader);
	free(file);
}

static bool read_header(struct savefile *file, struct error *error)
{
	struct reader *reader = file->reader;
	struct savefile_header header;
	enum sniffed kind;

	if (!sniff(reader, &kind, error) || !reader_fill(reader, sizeof header, error))
		return false;
	if (kind != SNIFFED_PCAP)
		return error_set(error, "%s is not a pcap capture; record one with tcpdump -w",
		                 reader->name);
	if (reader->size < sizeof header)
		return error_set(error, "%s is cut short inside its pcap header", reader->name);

	memcpy(&header, reader->data, sizeof header);
	reader_consume(reader, sizeof header);
	file->swapped = header.magic != SAVEFILE_MAGIC_US && header.magic != SAVEFILE_MAGIC_NS;
	if (file->swapped) {
		header.magic = __builtin_bswap32(header.magic);
		header.linktype = __builtin_bswap32(header.linktype);
	}
	file->fractions_per_s = header.magic == SAVEFILE_MAGIC_NS ? 1000000000 : 1000000;

	uint16_t linktype = (uint16_t)header.linktype;

	if (linktype == LINKTYPE_LINUX_SLL || linktype == LINKTYPE_LINUX_SLL2)
		return error_set(error,
		                 "%s was captured with -i any, which drops the destination MAC; "
		                 "capture on the one interface",
		                 reader->name);
	if (linktype != SAVEFILE_LINKTYPE_ETHERNET)
		return error_set(error, "%s has link type %u; capture on an Ethernet interface",
		                 reader->name, linktype);
	return true;
}

struct input *savefile_open(const char *path, struct error *error)
{
	static const struct input_ops ops = {.read = savefile_read, .destroy = savefile_destroy};
	struct savefile *file = mem_zeroed(1, sizeof *file);

	file->reader = reader_create(path, error);
	if (!file->reader || !read_header(file, error)) {
		savefile_destroy(&file->input);
		return NULL;
	}
	file->input = (struct input){&ops, file->reader->name, .poll_fd = -1,
	                             .total_bytes = file->reader->file_size};
	return &file->input;
}
