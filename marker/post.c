#include "marker/post.h"

#include <unistd.h>

#include "lib/base/log.h"
#include "marker/lock.h"
#include "marker/priority.h"

static const char *describe_work(const struct backend *backend, bool count_only)
{
	bool rx = backend->counts[DIRECTION_RX];

	if (!backend->counts[DIRECTION_TX])
		return "colouring, without counting,";
	if (count_only)
		return rx ? "only counting both directions" : "only counting what it sends";
	return rx ? "colouring, and counting both directions,"
	          : "colouring and counting what it sends";
}

static bool open_backend(struct post *post, const char *name, const struct backend_config *config,
                         struct error *error)
{
	struct error reason;
	const struct backend_type *type = backend_choose(name, config, &reason);

	if (!type)
		return error_set(error, "%s", reason.text);
	if (!config->count_only && !priority_check(&post->nic, &config->marking, error))
		return false;

	post->lock_fd = lock_take(&post->nic, error);
	if (post->lock_fd < 0)
		return false;
	post->backend = type->open(config, error);
	if (!post->backend)
		return false;

	log_info("%s: %s with the %s back end: %s", nic_name(&post->nic).s,
	         describe_work(post->backend, config->count_only), type->name, reason.text);
	return true;
}

struct post *post_create(const struct mark_settings *settings, const struct fabric *fabric,
                         struct nic *nic, struct error *error)
{
	struct post *post = mem_zeroed(1, sizeof *post);
	struct backend_config config = mark_settings_backend(settings, fabric, &post->nic);

	*post = (struct post){.nic = *nic, .lock_fd = -1};
	*nic = (struct nic){0};
	if (!open_backend(post, settings->backend, &config, error)) {
		error_format_place(error, "%s", nic_name(&post->nic).s);
		post_destroy(post);
		return NULL;
	}
	post->vitals = vitals_create(fabric, &post->nic);
	return post;
}

void post_destroy(struct post *post)
{
	if (!post)
		return;
	if (post->backend)
		post->backend->type->close(post->backend);
	if (post->lock_fd >= 0)
		close(post->lock_fd);
	vitals_destroy(post->vitals);
	nic_free(&post->nic);
	free(post);
}

static void fail(struct post *post, const struct error *error)
{
	log_warning("%s: %s; it is not measured until it can be opened again",
	            nic_name(&post->nic).s, error->text);
	post->failed = true;
}

void post_flip(struct post *post, int colour)
{
	struct error error;

	if (!post->failed && !post->backend->type->flip(post->backend, colour, &error))
		fail(post, &error);
}

void post_read(struct post *post, struct backend_reading *reading)
{
	struct error error;

	reading->counts.n = 0;
	reading->lost = false;
	if (!post->failed && !post->backend->type->read(post->backend, reading, &error))
		fail(post, &error);

	if (reading->lost && !post->losing)
		log_warning("%s: some packets went uncounted, so blocks are incomplete; if this "
		            "recurs, raise --max-flows",
		            nic_name(&post->nic).s);
	post->losing = reading->lost;
	reading->lost |= post->failed;
}
