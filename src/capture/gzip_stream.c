/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Reads a stream, and inflates it if it is gzip. zlib's own gzread() is not used, because it holds
 * back what a pipe has sent until its buffer is full.
 */
#include <string.h>

#include "capture/gzip_stream.h"

#define GZIP_FIRST_BYTE 0x1f
#define GZIP_ONLY (MAX_WBITS + 16)

int pv_gzip_stream_open(struct pv_gzip_stream *gzip, FILE *stream)
{
	const int first = getc(stream);

	*gzip = (struct pv_gzip_stream){ .stream = stream };
	if (ferror(stream))
		gzip->trouble = strerror(errno);
	ungetc(first, stream);
	gzip->gzip = first == GZIP_FIRST_BYTE;
	return !gzip->gzip || inflateInit2(&gzip->zlib, GZIP_ONLY) == Z_OK ? 0 : -ENOMEM;
}

void pv_gzip_stream_close(struct pv_gzip_stream *gzip)
{
	if (gzip->gzip)
		inflateEnd(&gzip->zlib);
	fclose(gzip->stream);
}

/* Reads raw bytes of the stream, and notes a read error in gzip->trouble. */
static size_t read_stream(struct pv_gzip_stream *gzip, void *out, size_t len)
{
	const size_t got = gzip->trouble == NULL ? fread_unlocked(out, 1, len, gzip->stream) : 0;

	if (got < len && gzip->trouble == NULL && ferror(gzip->stream))
		gzip->trouble = strerror(errno);
	return got;
}

size_t pv_gzip_stream_read(struct pv_gzip_stream *gzip, void *out, size_t len)
{
	z_stream *zlib = &gzip->zlib;

	if (!gzip->gzip)
		return read_stream(gzip, out, len);
	zlib->next_out = out;
	zlib->avail_out = (uInt)len;
	while (zlib->avail_out != 0 && gzip->trouble == NULL) {
		const int ret = inflate(zlib, Z_NO_FLUSH);

		if (ret == Z_STREAM_END) {
			inflateReset(zlib); /* another member may follow */
		} else if (ret != Z_OK && ret != Z_BUF_ERROR) {
			gzip->trouble = "its gzip is damaged";
		} else if (zlib->avail_in == 0 && zlib->avail_out != 0) {
			zlib->next_in = gzip->packed;
			zlib->avail_in =
				(uInt)read_stream(gzip, gzip->packed, sizeof(gzip->packed));
			gzip->cut = zlib->avail_in == 0 && zlib->total_in != 0;
			if (zlib->avail_in == 0)
				break;
		}
	}
	return len - zlib->avail_out;
}
