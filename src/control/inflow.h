/* SPDX-License-Identifier: BSD-3-Clause */
/* The bytes of a file or a pipe, which may be gzip. It never seeks. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <zlib.h>

#include "fail.h"

struct pv_inflow {
	FILE *stream;
	const char *trouble; /* why a read came up short, unless that was the end of the file */
	bool cut;	     /* the end came inside a gzip member */
	bool gzip;
	z_stream zlib;
	uint8_t packed[1 << 14];
};

/* Takes over @stream, even if it fails, which it does with -ENOMEM. */
PV_MUST_CHECK int pv_inflow_open(struct pv_inflow *inflow, FILE *stream);
void pv_inflow_close(struct pv_inflow *inflow);

/* Returns how many bytes it has read. After fewer than @len there are no more. */
size_t pv_inflow_read(struct pv_inflow *inflow, void *out, size_t len);
