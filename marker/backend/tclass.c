#include "marker/backend/tclass.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/log.h"

/* A write re-marks the QPs one firmware command at a time, and a host may have thousands. */
#define INTERVAL_MIN_MS 1000

#define GLOBAL_PREFIX "Global tclass="
#define NO_CLASS (-1)
#define ECN_BITS 2 /* of a class, below the DSCP */
#define ECN_MASK 3

struct tclass {
	struct backend backend;
	struct sysfs_path path;
	int classes[2]; /* by colour */
	bool left_over; /* the file was found in colour 1 */
};

struct sysfs_path tclass_path(const struct nic *nic)
{
	return sysfs_path("class/infiniband/%s/tc/%u/traffic_class", nic->device, nic->port_number);
}

/* The global class comes first, if there is one. Rules by address follow, and yield to it. */
static bool read_class(const char *path, int *class, struct error *error)
{
	char text[64];

	if (!sysfs_read(path, text, sizeof text))
		return error_set(error, "%s: %s", path, strerror(errno));
	*class = NO_CLASS;
	if (strncmp(text, GLOBAL_PREFIX, strlen(GLOBAL_PREFIX)) == 0)
		*class = (int)strtol(text + strlen(GLOBAL_PREFIX), NULL, 10);
	return true;
}

static bool write_class(const char *path, int class, struct error *error)
{
	char text[16];
	int length = snprintf(text, sizeof text, "%d\n", class);
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	bool written = fd >= 0 && write(fd, text, (size_t)length) == length;

	if (!written)
		error_format(error, "cannot write %d to %s: %s%s", class, path, strerror(errno),
		             errno == EACCES ? "; run as root" : "");
	if (fd >= 0)
		close(fd);
	return written;
}

/* Derives the class of each colour from the one in the file. */
static bool survey(struct tclass *tclass, const struct backend_config *config, struct error *error)
{
	const uint8_t *dscp = config->marking.dscp;
	const char *path = tclass->path.s;
	int class;

	tclass->path = tclass_path(config->nic);
	if (!config->nic->device[0] || !sysfs_exists(path))
		return error_set(error,
		                 "it has no traffic_class file, which comes with NVIDIA's OFED");
	if (!read_class(path, &class, error))
		return false;
	if (class == NO_CLASS)
		return error_set(
			error,
			"the port has no global traffic class, and setting one would "
			"override every application's; if all its RoCE belongs on DSCP %u, "
			"run: echo %d >%s",
			dscp[0], marking_traffic_class(&config->marking), path);
	if (class >> ECN_BITS != dscp[0] && class >> ECN_BITS != dscp[1])
		return error_set(
			error,
			"%s puts all RoCE on DSCP %d, and the fabric file marks %u and %u; "
			"change one of them",
			path, class >> ECN_BITS, dscp[0], dscp[1]);

	for (int colour = 0; colour < 2; colour++)
		tclass->classes[colour] = dscp[colour] << ECN_BITS | (class & ECN_MASK);
	tclass->left_over = class == tclass->classes[1];
	return true;
}

static bool tclass_probe(const struct backend_config *config, struct error *reason)
{
	struct tclass tclass;

	if (!survey(&tclass, config, reason))
		return false;
	if (config->count_only)
		return error_set(reason, "it cannot count, so --count-only would do nothing");
	if (config->marking.interval_ms < INTERVAL_MIN_MS)
		return error_set(reason,
		                 "it re-marks QPs one by one, too slowly for an interval of %s; "
		                 "set interval_ms to %d or more",
		                 text_duration(config->marking.interval_ms).s, INTERVAL_MIN_MS);

	error_format(reason, "OFED's traffic_class file colours but cannot count, which leaves the "
	                     "cable between this NIC and its ToR unmeasured in both directions");
	return true;
}

/* A class that someone else has set meanwhile is theirs to keep. */
static bool tclass_flip(struct backend *backend, int colour, struct error *error)
{
	struct tclass *tclass = (struct tclass *)backend;
	int class;

	if (!read_class(tclass->path.s, &class, error))
		return false;
	if (class != tclass->classes[0] && class != tclass->classes[1])
		return error_set(error, "someone else has set %s to %d; the marker leaves it so",
		                 tclass->path.s, class);
	return class == tclass->classes[colour] ||
	       write_class(tclass->path.s, tclass->classes[colour], error);
}

static struct backend *tclass_open(const struct backend_config *config, struct error *error)
{
	struct tclass tclass = {.backend.type = &backend_tclass};

	/* The write also shows now, and not at the first flip, whether we are allowed to. */
	if (!survey(&tclass, config, error) ||
	    !write_class(tclass.path.s, tclass.classes[0], error))
		return NULL;
	if (tclass.left_over)
		log_warning("%s held %d, as a marker that was killed leaves it; it is %d again",
		            tclass.path.s, tclass.classes[1], tclass.classes[0]);
	return mem_copy(&tclass, 1, sizeof tclass);
}

static bool tclass_read(struct backend *backend, struct backend_reading *reading,
                        struct error *error)
{
	(void)backend;
	(void)reading;
	(void)error;
	return true;
}

static void tclass_close(struct backend *backend)
{
	struct error error;

	if (!tclass_flip(backend, 0, &error))
		log_warning("the traffic class was not restored: %s", error.text);
	free(backend);
}

const struct backend_type backend_tclass = {
	.name = "tclass",
	.probe = tclass_probe,
	.open = tclass_open,
	.flip = tclass_flip,
	.read = tclass_read,
	.close = tclass_close,
};
