/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reads pcap and pcapng, also in gzip, as draft-ietf-opsawg-pcap and draft-ietf-opsawg-pcapng
 * describe them. libpcap would refuse a pcapng whose interfaces differ in their link types or snap
 * lengths, which is what Wireshark saves when it listens on several.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "util/bytes.h"
#include "util/error.h"

struct pv_capture_record {
	struct pv_span bytes; /* they last until the next record is read */
	uint64_t time_ns;     /* before the year 2106, where stamps end */
	uint16_t link_type;
	bool cut; /* by the snap length */
};

struct pv_capture_file;

/* "-" is standard input. A file with no bytes is a capture with no packets. @path must outlive it.
 */
struct pv_capture_file *pv_capture_file_open(const char *path, struct pv_error *error);

/* The same for a @stream, which it takes over even if it fails. */
struct pv_capture_file *pv_capture_file_from(FILE *stream, const char *path,
					     struct pv_error *error);

void pv_capture_file_close(struct pv_capture_file *file);

/* Returns false when there are no more. */
PV_MUST_CHECK bool pv_capture_file_next(struct pv_capture_file *file,
					struct pv_capture_record *record);

/*
 * How it has gone so far: 0 if well, 1 and a warning if the file is cut short or has packets of an
 * unknown link type, and a negative errno if it cannot be read on.
 */
PV_MUST_CHECK int pv_capture_file_result(const struct pv_capture_file *file,
					 struct pv_error *error);
