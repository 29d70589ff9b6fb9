#include "marker/backend/backend.h"

#include "lib/base/suggest.h"
#include "marker/backend/bpf/bpf.h"
#include "marker/backend/mlx5/mlx5.h"
#include "marker/backend/tclass.h"

const struct backend_type *const backend_types[] = {
	&backend_mlx5,
	&backend_tclass,
	&backend_bpf,
	NULL,
};

const struct backend_type *backend_find(const char *name, struct error *error)
{
	struct suggestion suggestion = {.typed = name};

	for (const struct backend_type *const *type = backend_types; *type; type++) {
		if (strcmp(name, (*type)->name) == 0)
			return *type;
		suggest_consider(&suggestion, (*type)->name);
	}
	error_format(error, "--backend is \"%s\"; %s", name,
	             suggest_phrase(&suggestion, "give mlx5, tclass or bpf"));
	return NULL;
}

static const struct backend_type *choose_best(const struct backend_config *config,
                                              struct error *reason)
{
	const struct backend_type *const *type = backend_types;
	text_buffer refusals = {0};
	struct error verdict;

	for (; *type && !(*type)->probe(config, &verdict); type++)
		text_add(&refusals, "; not %s: %s", (*type)->name, verdict.text);
	error_format(reason, "%s%s", *type ? verdict.text : "no back end suits it",
	             refusals.n > 0 ? refusals.at : "");
	array_free(&refusals);
	return *type;
}

const struct backend_type *backend_choose(const char *name, const struct backend_config *config,
                                          struct error *reason)
{
	if (!name)
		return choose_best(config, reason);

	const struct backend_type *type = backend_find(name, reason);

	if (!type || type->probe(config, reason))
		return type;
	error_format_place(reason, "cannot use the %s back end", name);
	return NULL;
}
