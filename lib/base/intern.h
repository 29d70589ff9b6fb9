/*
 * Numbers byte strings 0, 1, 2... in the order in which they are first added, so that whatever
 * belongs to a key can live in a plain array. A zeroed table is empty and ready.
 */
#pragma once

#include "lib/base/array.h"

struct intern_key {
	size_t offset;
	uint32_t size;
	uint32_t hash;
};

struct intern {
	ARRAY(struct intern_key) keys;
	ARRAY(unsigned char) bytes;
	uint32_t *slots; /* a key's number plus one, or 0 */
	size_t n_slots;
};

/* The key's number. It is new if it equals intern_count() as it was before the call. */
uint32_t intern_add(struct intern *table, const void *key, size_t size);

/* The key's number, or ID_NONE. */
uint32_t intern_find(const struct intern *table, const void *key, size_t size);

static inline size_t intern_count(const struct intern *table)
{
	return table->keys.n;
}

static inline const void *intern_key(const struct intern *table, uint32_t id)
{
	return table->bytes.at + table->keys.at[id].offset;
}

/* Forgets the keys and keeps the memory. */
void intern_clear(struct intern *table);
void intern_free(struct intern *table);
