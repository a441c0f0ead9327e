/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Cursors that read or write a message field by field. A cursor that runs past its end sets its
 * failed flag and does nothing more, so the caller checks only once, after the last field.
 */
#pragma once

#include <stdbool.h>

#include "util/bytes.h"

struct pv_reader {
	struct pv_span left;
	bool failed;
};

/* Returns the next @len bytes, or an empty span on failure. */
static inline struct pv_span pv_read_bytes(struct pv_reader *reader, size_t len)
{
	struct pv_span bytes = { reader->left.data, len };

	reader->failed |= len > reader->left.len;
	if (reader->failed)
		bytes.len = 0;
	reader->left.data += bytes.len;
	reader->left.len -= bytes.len;
	return bytes;
}

/* Reads a big-endian number of @len bytes. Returns 0 on failure. */
static inline uint64_t pv_read_number(struct pv_reader *reader, size_t len)
{
	const struct pv_span bytes = pv_read_bytes(reader, len);
	uint64_t number = 0;

	for (size_t i = 0; i < bytes.len; i++)
		number = number << 8 | bytes.data[i];
	return number;
}

/* Reads a 16-bit length, and returns that many following bytes. */
static inline struct pv_span pv_read_field(struct pv_reader *reader)
{
	return pv_read_bytes(reader, pv_read_number(reader, 2));
}

/* Returns true if every read has succeeded and no byte is left. */
static inline bool pv_reader_is_done(const struct pv_reader *reader)
{
	return !reader->failed && reader->left.len == 0;
}

struct pv_writer {
	uint8_t *start;
	size_t size; /* of the buffer */
	size_t len;  /* written so far */
	bool failed;
};

/* Reserves the next @len bytes for the caller to fill. Returns them, or NULL on failure. */
static inline uint8_t *pv_write_room(struct pv_writer *writer, size_t len)
{
	writer->failed |= len > writer->size - writer->len;
	if (writer->failed)
		return NULL;
	writer->len += len;
	return writer->start + writer->len - len;
}

static inline void pv_write_bytes(struct pv_writer *writer, const void *bytes, size_t len)
{
	uint8_t *room = pv_write_room(writer, len);

	if (room != NULL && len != 0)
		memcpy(room, bytes, len);
}

/* Writes @number in big-endian order as @len bytes, which are at most 8. */
static inline void pv_write_number(struct pv_writer *writer, uint64_t number, size_t len)
{
	pv_be64 field;

	pv_put64(&field, number);
	pv_write_bytes(writer, field.bytes + sizeof(field) - len, len);
}

/* Writes @len as 16 bits, and then the bytes. */
static inline void pv_write_field(struct pv_writer *writer, const void *bytes, size_t len)
{
	pv_write_number(writer, len, 2);
	pv_write_bytes(writer, bytes, len);
}

/* Returns the bytes that have been written from @offset on. */
static inline struct pv_span pv_written_since(const struct pv_writer *writer, size_t offset)
{
	return (struct pv_span){ writer->start + offset, writer->len - offset };
}
