/* SPDX-License-Identifier: BSD-3-Clause */
/* An array on the heap that grows by doubling. It starts as NULL, with a count of 0. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Appends a zeroed element to the @array of @count. Evaluates to false if memory runs out. */
#define PV_ARRAY_APPEND(array, count) pv_array_append((void **)&(array), &(count), sizeof(*(array)))

static inline bool pv_array_append(void **array, size_t *count, size_t size)
{
	void *larger = *array == NULL || (*count & (*count - 1)) == 0
			       ? reallocarray(*array, 2 * *count + 1, size)
			       : *array;

	if (larger == NULL)
		return false;
	*array = larger;
	memset((char *)larger + (*count)++ * size, 0, size);
	return true;
}
