/* SPDX-License-Identifier: BSD-3-Clause */
/* Not zlib's own gzread(), which holds back what a pipe has sent until its buffer is full. */
#include <string.h>

#include "inflow.h"

#define GZIP_FIRST_BYTE 0x1f
#define GZIP_ONLY (MAX_WBITS + 16)

int pv_inflow_open(struct pv_inflow *inflow, FILE *stream)
{
	const int first = getc(stream);

	*inflow = (struct pv_inflow){ .stream = stream };
	if (ferror(stream))
		inflow->trouble = strerror(errno);
	ungetc(first, stream);
	inflow->gzip = first == GZIP_FIRST_BYTE;
	return !inflow->gzip || inflateInit2(&inflow->zlib, GZIP_ONLY) == Z_OK ? 0 : -ENOMEM;
}

void pv_inflow_close(struct pv_inflow *inflow)
{
	if (inflow->gzip)
		inflateEnd(&inflow->zlib);
	fclose(inflow->stream);
}

static size_t read_stream(struct pv_inflow *inflow, void *out, size_t len)
{
	const size_t got =
		inflow->trouble == NULL ? fread_unlocked(out, 1, len, inflow->stream) : 0;

	if (got < len && inflow->trouble == NULL && ferror(inflow->stream))
		inflow->trouble = strerror(errno);
	return got;
}

size_t pv_inflow_read(struct pv_inflow *inflow, void *out, size_t len)
{
	z_stream *zlib = &inflow->zlib;

	if (!inflow->gzip)
		return read_stream(inflow, out, len);
	zlib->next_out = out;
	zlib->avail_out = (uInt)len;
	while (zlib->avail_out != 0 && inflow->trouble == NULL) {
		const int ret = inflate(zlib, Z_NO_FLUSH);

		if (ret == Z_STREAM_END) {
			inflateReset(zlib); /* another member may follow */
		} else if (ret != Z_OK && ret != Z_BUF_ERROR) {
			inflow->trouble = "its gzip is damaged";
		} else if (zlib->avail_in == 0 && zlib->avail_out != 0) {
			zlib->next_in = inflow->packed;
			zlib->avail_in =
				(uInt)read_stream(inflow, inflow->packed, sizeof(inflow->packed));
			inflow->cut = zlib->avail_in == 0 && zlib->total_in != 0;
			if (zlib->avail_in == 0)
				break;
		}
	}
	return len - zlib->avail_out;
}
