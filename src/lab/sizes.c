/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds the list of packet sizes: one fixed size, a list, IMIX, or the sizes in a capture. */
#include <stdlib.h>
#include <string.h>

#include "capture/capture_file.h"
#include "lab/sizes.h"
#include "util/parse.h"

#define MAX_CAPTURED_SIZES (1U << 22)

void pv_sizes_fixed(struct pv_sizes *sizes, uint16_t len)
{
	*sizes = (struct pv_sizes){ .longest = len };
}

/* Appends the length in @text to sizes->allocated, which has room for it. */
static int add_size(const char *text, size_t min_len, struct pv_sizes *sizes,
		    struct pv_error *error)
{
	struct pv_error why;
	uint64_t len;

	if (pv_parse_number(text, min_len, UINT16_MAX, &len, &why) < 0)
		return pv_fail(error, EINVAL, "%s, a list of those such as 480,1400, or imix",
			       why.message);
	sizes->allocated[sizes->count++] = (uint16_t)len;
	sizes->longest = (uint16_t)PV_MAX(sizes->longest, len);
	return 0;
}

int pv_sizes_parse(const char *text, size_t min_len, struct pv_sizes *sizes, struct pv_error *error)
{
	/* IMIX has frames of 64, 594 and 1518 bytes, in the ratio 7 to 4 to 1. */
	static const uint16_t imix[] = { 46, 576, 46, 46, 576, 46, 1500, 46, 576, 46, 46, 576 };
	char *copy, *rest;
	int ret = 0;

	if (strcasecmp(text, "imix") == 0) {
		*sizes =
			(struct pv_sizes){ .list = imix, .count = PV_COUNT(imix), .longest = 1500 };
		return 0;
	}
	*sizes = (struct pv_sizes){ .allocated = calloc(strlen(text) / 2 + 1, sizeof(uint16_t)) };
	rest = copy = strdup(text);
	if (copy == NULL || sizes->allocated == NULL)
		ret = pv_fail_memory(error);
	while (ret == 0 && rest != NULL)
		ret = add_size(strsep(&rest, ","), min_len, sizes, error);
	free(copy);
	sizes->list = sizes->allocated;
	if (ret < 0 || sizes->count == 1) {
		pv_sizes_clear(sizes);
		pv_sizes_fixed(sizes, sizes->longest);
	}
	return ret;
}

int pv_sizes_read(struct pv_sizes *sizes, const char *capture, size_t room, struct pv_error *error)
{
	struct pv_capture_record record;
	struct pv_capture_file *file;
	int ret;

	*sizes = (struct pv_sizes){ .allocated = calloc(MAX_CAPTURED_SIZES, sizeof(uint16_t)) };
	sizes->list = sizes->allocated;
	if (sizes->list == NULL)
		return pv_fail_memory(error);
	file = pv_capture_file_open(capture, error);
	if (file == NULL)
		return -EIO;
	while (sizes->count < MAX_CAPTURED_SIZES && pv_capture_file_next(file, &record)) {
		struct pv_span ip;
		const size_t ip_len = pv_capture_ip(&record, &ip);
		const size_t len = ip_len != 0 ? PV_MAX(ip_len, PV_SIZES_MIN_LEN) : 0;

		sizes->too_long += len > room;
		if (len == 0 || len > room)
			continue;
		sizes->allocated[sizes->count++] = (uint16_t)len;
		sizes->longest = (uint16_t)PV_MAX(sizes->longest, len);
	}
	ret = pv_capture_file_result(file, error);
	pv_capture_file_close(file);
	if (ret >= 0 && sizes->count == 0)
		return pv_fail(error, EINVAL,
			       "%s has no IP packet of up to %zu bytes; take another", capture,
			       room);
	return ret;
}

double pv_sizes_mean(const struct pv_sizes *sizes)
{
	uint64_t sum = 0;

	if (sizes->list == NULL)
		return sizes->longest;
	for (size_t i = 0; i < sizes->count; i++)
		sum += sizes->list[i];
	return (double)sum / (double)sizes->count;
}

void pv_sizes_clear(struct pv_sizes *sizes)
{
	free(sizes->allocated);
}
