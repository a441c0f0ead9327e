/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads a file or a pipe that may or may not be compressed with gzip. It never seeks. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <zlib.h>

#include "util/error.h"

struct pv_gzip_stream {
	FILE *stream;
	const char *trouble; /* why a read came up short, unless that was the end of the file */
	bool cut;	     /* the end came inside a gzip member */
	bool gzip;	     /* the stream is compressed */
	z_stream zlib;
	uint8_t packed[1 << 14];
};

/* Starts to read @stream, which it owns even if it fails. Returns 0 or -ENOMEM. */
PV_MUST_CHECK int pv_gzip_stream_open(struct pv_gzip_stream *gzip, FILE *stream);
void pv_gzip_stream_close(struct pv_gzip_stream *gzip);

/* Reads up to @len bytes, and returns how many. Fewer than @len means that no more will come. */
size_t pv_gzip_stream_read(struct pv_gzip_stream *gzip, void *out, size_t len);
