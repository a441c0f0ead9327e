/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reads pcap and pcapng, also in gzip, as draft-ietf-opsawg-pcap and draft-ietf-opsawg-pcapng
 * describe them. libpcap would refuse a pcapng whose interfaces differ in their link types or snap
 * lengths, which is what Wireshark saves when it listens on several.
 */
#pragma once

#include <stdio.h>

#include "capture/link_type.h"
#include "util/error.h"

struct pv_capture_file;

/*
 * Opens @path, or standard input for "-". An empty file is a capture without packets. @path must
 * outlive the result. Returns NULL on failure.
 */
struct pv_capture_file *pv_capture_file_open(const char *path, struct pv_error *error);

/* Opens a capture on @stream, which it owns even if it fails. @path only names it in messages. */
struct pv_capture_file *pv_capture_file_from(FILE *stream, const char *path,
					     struct pv_error *error);

void pv_capture_file_close(struct pv_capture_file *file);

/* Reads the next @record. Returns false at the end, or on a failure to read on. */
PV_MUST_CHECK bool pv_capture_file_next(struct pv_capture_file *file,
					struct pv_capture_record *record);

/*
 * Reports on the reading so far. Returns 0 if all is well, 1 with a warning in @error if the file
 * is cut short or has packets of an unknown link type, or -EIO if it cannot be read further.
 */
PV_MUST_CHECK int pv_capture_file_result(const struct pv_capture_file *file,
					 struct pv_error *error);
