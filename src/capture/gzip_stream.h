/* SPDX-License-Identifier: BSD-3-Clause */
/* The bytes of a file or a pipe, which may be gzip. It never seeks. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <zlib.h>

#include "util/error.h"

struct pv_gzip_stream {
	FILE *stream;
	const char *trouble; /* why a read came up short, unless that was the end of the file */
	bool cut;	     /* the end came inside a gzip member */
	bool gzip;
	z_stream zlib;
	uint8_t packed[1 << 14];
};

/* Takes over @stream, even if it fails, which it does with -ENOMEM. */
PV_MUST_CHECK int pv_gzip_stream_open(struct pv_gzip_stream *gzip, FILE *stream);
void pv_gzip_stream_close(struct pv_gzip_stream *gzip);

/* Returns how many bytes it has read. After fewer than @len there are no more. */
size_t pv_gzip_stream_read(struct pv_gzip_stream *gzip, void *out, size_t len);
