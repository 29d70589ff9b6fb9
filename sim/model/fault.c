#include "sim/model/fault.h"

#include "lib/base/options.h"

struct fault fault_default(element_id element, int64_t run_blocks)
{
	return (struct fault){
		.element = element,
		.rate = 0.02,
		.first_block = run_blocks / 4,
		.n_blocks = MAX(1, run_blocks / 2),
	};
}

element_id fault_pick_element(const struct fabric *fabric, struct rng *rng)
{
	for (;;) {
		element_id element = rng_below(rng, fabric_element_count(fabric));

		if (element_forwards(fabric, element))
			return element;
	}
}

static bool parse_element(const char *name, const struct fabric *fabric, struct rng *rng,
                          element_id *element, struct error *error)
{
	if (strcmp(name, "any") == 0) {
		*element = fault_pick_element(fabric, rng);
		return true;
	}
	for (*element = 0; *element < fabric_element_count(fabric); ++*element)
		if (element_forwards(fabric, *element) &&
		    strcmp(element_name(fabric, *element).s, name) == 0)
			return true;
	return error_set(error,
	                 "the fabric has no element \"%s\"; give a switch (tor1), a link in quotes "
	                 "('%s') or any",
	                 name, element_name(fabric, 0).s);
}

const char *fault_kind_name(enum fault_kind kind)
{
	static const char *const names[FAULT_KINDS] = {
		[FAULT_RANDOM] = "random",       [FAULT_MTU] = "mtu",
		[FAULT_DOWN] = "down",           [FAULT_FLAP] = "flap",
		[FAULT_BLACKHOLE] = "blackhole",
	};

	return names[kind];
}

static bool parse_kind(const char *name, enum fault_kind *kind)
{
	for (*kind = 0; *kind < FAULT_KINDS; ++*kind)
		if (strcmp(name, fault_kind_name(*kind)) == 0)
			return true;
	return false;
}

static const char *value_of(const char *setting, const char *key_and_equals)
{
	size_t length = strlen(key_and_equals);

	return strncmp(setting, key_and_equals, length) == 0 ? setting + length : "";
}

static bool parse_setting(const char *setting, int64_t run_blocks, struct fault *fault,
                          struct error *error)
{
	double last = (double)run_blocks;
	struct fault read = *fault;

	if (parse_kind(value_of(setting, "kind="), &read.kind))
		fault->kind = read.kind;
	else if (options_parse_real(value_of(setting, "rate="), 0, 1, &read.rate))
		fault->rate = read.rate;
	else if (options_parse_integer(value_of(setting, "from="), 0, last - 1, &read.first_block))
		fault->first_block = read.first_block;
	else if (options_parse_integer(value_of(setting, "blocks="), 1, last, &read.n_blocks))
		fault->n_blocks = read.n_blocks;
	else if (options_parse_integer(value_of(setting, "limit="), 1, 1e15, &read.limit))
		fault->limit = read.limit;
	else
		return error_set(
			error,
			"cannot use \"%s\"; give kind=random|mtu|down|flap|blackhole, rate=0..1, "
			"from=0..%.0f, blocks=1..%.0f or limit=PACKETS",
			setting, last - 1, last);
	return true;
}

bool fault_parse(const char *text, const struct fabric *fabric, int64_t run_blocks, struct rng *rng,
                 struct fault *fault, struct error *error)
{
	char *copy = mem_string(text);
	char *rest = copy;

	*fault = fault_default(0, run_blocks);

	bool valid = parse_element(strsep(&rest, ","), fabric, rng, &fault->element, error);

	while (valid && rest)
		valid = parse_setting(strsep(&rest, ","), run_blocks, fault, error);
	free(copy);
	return valid || error_place(error, "--fault");
}

bool fault_drops(struct fault *fault, int64_t block, uint32_t to_host, bool large, struct rng *rng)
{
	int64_t age = block - fault->first_block;
	bool drops = true;

	if (age < 0 || age >= fault->n_blocks ||
	    (fault->limit > 0 && fault->dropped == (uint64_t)fault->limit))
		return false;
	if (fault->dropped == 0)
		fault->victim = to_host;

	if (fault->kind == FAULT_RANDOM)
		drops = rng_fraction(rng) < fault->rate;
	else if (fault->kind == FAULT_MTU)
		drops = large;
	else if (fault->kind == FAULT_FLAP)
		drops = age % 4 < 2;
	else if (fault->kind == FAULT_BLACKHOLE)
		drops = to_host == fault->victim;
	fault->dropped += drops;
	return drops;
}
