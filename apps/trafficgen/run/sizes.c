/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds the list of packet sizes: one fixed size, IMIX, or the sizes in a capture. */
#include <stdlib.h>

#include "apps/common/cli.h"
#include "apps/trafficgen/run/sizes.h"
#include "capture/capture_file.h"
#include "dataplane/net/inet.h"

#define MAX_CAPTURED_SIZES (1U << 22)

void run_sizes_fixed(struct run_sizes *sizes, uint16_t len)
{
	*sizes = (struct run_sizes){ .longest = len };
}

/* IMIX has frames of 64, 594 and 1518 bytes, in the ratio 7 to 4 to 1. */
void run_sizes_imix(struct run_sizes *sizes)
{
	static const uint16_t imix[] = { 46, 576, 46, 46, 576, 46, 1500, 46, 576, 46, 46, 576 };

	*sizes = (struct run_sizes){ .list = imix, .count = PV_COUNT(imix), .longest = 1500 };
}

/*
 * Returns the length of the record's IP packet, or 0 if it has none. The length comes from the IP
 * header, so a capture of headers alone is enough.
 */
static size_t ip_len_of(const struct pv_capture_record *record)
{
	struct pv_span contents;
	struct pv_ip ip;
	uint16_t type;

	if (!pv_capture_contents(record, &contents, &type) ||
	    pv_ip_read(contents.data, contents.len, type, &ip) != PV_FORWARD)
		return 0;
	return PV_MAX(ip.len, RUN_MIN_PAYLOAD_LEN);
}

int run_sizes_read(struct run_sizes *sizes, const char *capture, size_t room,
		   struct pv_error *error)
{
	struct pv_capture_record record;
	struct pv_capture_file *file;
	size_t too_long = 0;
	int ret;

	*sizes = (struct run_sizes){ .allocated = calloc(MAX_CAPTURED_SIZES, sizeof(uint16_t)) };
	sizes->list = sizes->allocated;
	if (sizes->list == NULL)
		return pv_fail_memory(error);
	file = pv_capture_file_open(capture, error);
	if (file == NULL)
		return pv_fail_in(error, -EIO, "--sizes-of");
	while (sizes->count < MAX_CAPTURED_SIZES && pv_capture_file_next(file, &record)) {
		const size_t len = ip_len_of(&record);

		too_long += len > room;
		if (len == 0 || len > room)
			continue;
		sizes->allocated[sizes->count++] = (uint16_t)len;
		sizes->longest = (uint16_t)PV_MAX(sizes->longest, len);
	}
	ret = pv_capture_file_result(file, error);
	pv_capture_file_close(file);
	if (ret < 0)
		return pv_fail_in(error, ret, "--sizes-of");
	if (ret > 0)
		pv_cli_log("warning: %s", error->message);
	if (sizes->count == 0)
		return pv_fail(error, EINVAL,
			       "--sizes-of: %s has no IP packet of up to %zu bytes; take another",
			       capture, room);
	if (too_long != 0)
		pv_cli_log("%s: leaving out %zu of its sizes, as this path carries at most %zu "
			   "bytes",
			   capture, too_long, room);
	return 0;
}

void run_sizes_clear(struct run_sizes *sizes)
{
	free(sizes->allocated);
}
