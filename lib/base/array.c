#include "lib/base/array.h"

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

bool id_list_has(const id_list *list, uint32_t id)
{
	array_for_each (item, list)
		if (*item == id)
			return true;
	return false;
}

void id_list_add(id_list *list, uint32_t id)
{
	if (!id_list_has(list, id))
		array_push(list, id);
}

void id_list_sort(id_list *list)
{
	size_t kept = 0;

	array_sort(list, compare_ids);
	array_for_each (item, list)
		if (kept == 0 || *item != list->at[kept - 1])
			list->at[kept++] = *item;
	list->n = kept;
}

bool id_list_has_sorted(const id_list *list, uint32_t id)
{
	return list->n > 0 && bsearch(&id, list->at, list->n, sizeof id, compare_ids);
}
