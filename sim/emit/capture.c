#include "sim/emit/capture.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

#include "lib/base/clock.h"
#include "lib/base/mem.h"
#include "lib/wire/packet.h"

struct capture {
	char *path;
	gzFile file;
	uint32_t snaplen;
	int failure; /* the first errno */
};

static void put(struct capture *capture, const void *data, size_t size)
{
	if (gzfwrite(data, size, 1, capture->file) != 1 && capture->failure == 0)
		capture->failure = errno;
}

struct capture *capture_create(const char *path, uint32_t snaplen, struct error *error)
{
	const char *extension = strrchr(path, '.');
	gzFile file = gzopen(path, extension && strcmp(extension, ".gz") == 0 ? "wb" : "wbT");

	if (!file) {
		error_format(error, "%s: %s", path, strerror(errno));
		return NULL;
	}

	struct capture *capture = mem_zeroed(1, sizeof *capture);
	const struct savefile_header header = {SAVEFILE_MAGIC_NS, 2, 4, .snaplen = snaplen,
	                                       .linktype = SAVEFILE_LINKTYPE_ETHERNET};

	*capture = (struct capture){mem_string(path), file, snaplen};
	put(capture, &header, sizeof header);
	return capture;
}

void capture_add(struct capture *capture, int64_t time_ns, const uint8_t *frame, uint32_t length)
{
	const struct savefile_record record = {
		.seconds = (uint32_t)(time_ns / NS_PER_SECOND),
		.fraction = (uint32_t)(time_ns % NS_PER_SECOND),
		.captured_length = MIN(length, capture->snaplen),
		.original_length = length,
	};

	put(capture, &record, sizeof record);
	put(capture, frame, record.captured_length);
}

bool capture_finish(struct capture *capture, struct error *error)
{
	if (!capture)
		return true;
	if (gzclose(capture->file) != Z_OK && capture->failure == 0)
		capture->failure = errno;

	bool written = capture->failure == 0 ||
	               error_set(error, "%s: %s", capture->path, strerror(capture->failure));

	free(capture->path);
	free(capture);
	return written;
}
