#include "lib/base/intern.h"

#include <string.h>

#include "lib/base/hash.h"

/* The slot that holds the key, or the empty one where it belongs. */
static uint32_t *find_slot(const struct intern *table, const void *key, size_t size, uint32_t hash)
{
	for (size_t i = hash;; i++) {
		uint32_t *slot = &table->slots[i & (table->n_slots - 1)];

		if (*slot == 0)
			return slot;

		const struct intern_key *held = &table->keys.at[*slot - 1];

		if (held->hash == hash && held->size == size &&
		    memcmp(table->bytes.at + held->offset, key, size) == 0)
			return slot;
	}
}

static void grow(struct intern *table)
{
	free(table->slots);
	table->n_slots = MAX(16, 2 * table->n_slots);
	table->slots = mem_zeroed(table->n_slots, sizeof *table->slots);

	for (uint32_t id = 0; id < table->keys.n; id++) {
		const struct intern_key *key = &table->keys.at[id];

		*find_slot(table, table->bytes.at + key->offset, key->size, key->hash) = id + 1;
	}
}

uint32_t intern_add(struct intern *table, const void *key, size_t size)
{
	uint32_t hash = (uint32_t)hash_bytes(key, size);

	if (2 * table->keys.n >= table->n_slots)
		grow(table);

	uint32_t *slot = find_slot(table, key, size, hash);

	if (*slot == 0) {
		array_push(&table->keys, (struct intern_key){table->bytes.n, (uint32_t)size, hash});
		array_reserve(&table->bytes, table->bytes.n + size);
		memcpy(table->bytes.at + table->bytes.n, key, size);
		table->bytes.n += size;
		*slot = (uint32_t)table->keys.n;
	}
	return *slot - 1;
}

uint32_t intern_find(const struct intern *table, const void *key, size_t size)
{
	if (table->keys.n == 0)
		return ID_NONE;

	uint32_t held = *find_slot(table, key, size, (uint32_t)hash_bytes(key, size));

	return held ? held - 1 : ID_NONE;
}

void intern_clear(struct intern *table)
{
	if (table->keys.n > 0)
		memset(table->slots, 0, table->n_slots * sizeof *table->slots);
	table->keys.n = 0;
	table->bytes.n = 0;
}

void intern_free(struct intern *table)
{
	array_free(&table->keys);
	array_free(&table->bytes);
	free(table->slots);
	*table = (struct intern){0};
}
