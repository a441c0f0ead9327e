/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Parses pcap and pcapng record by record. The static functions that return bool return false when
 * reading has ended, and leave the reason in the struct pv_capture_file.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "capture/capture_file.h"
#include "capture/gzip_stream.h"
#include "util/array.h"
#include "util/clock.h"

#define MAX_BLOCK_LEN (16U << 20)
#define MAX_INTERFACES 65536U

#define PCAP_MICROSECONDS 0xa1b2c3d4U
#define PCAP_NANOSECONDS 0xa1b23c4dU
#define PCAP_HEADER_LEN 24
#define PCAP_RECORD_LEN 16

#define BYTE_ORDER_MAGIC 0x1a2b3c4dU
#define BLOCK_SECTION 0x0a0d0d0aU
#define BLOCK_INTERFACE 1
#define BLOCK_OLD_PACKET 2
#define BLOCK_SIMPLE_PACKET 3
#define BLOCK_PACKET 6
#define BLOCK_FRAME_LEN 12 /* its type, and its length at both ends */
#define OPTION_RESOLUTION 9
#define OPTION_OFFSET 14
#define RESOLUTION_BINARY 0x80

/* An interface on which packets were captured. A pcap file has exactly one. */
struct interface {
	uint64_t ticks_each_s;
	int64_t offset_s;
	uint32_t snap_len;
	uint16_t link_type;
};

struct pv_capture_file {
	const char *path;
	struct pv_gzip_stream gzip;
	bool pcapng;
	bool big_endian;
	struct interface *interfaces;
	size_t n_interfaces;
	uint8_t *block;
	size_t block_size;

	uint64_t records; /* how many have been read */
	uint64_t time_ns; /* of the last record */
	bool ended;
	bool cut;	    /* the file ends in the middle of a record */
	const char *damage; /* why reading cannot go on, or NULL */
	bool unknown; /* a record had an unknown link type; unknown_type is the last such type */
	uint16_t unknown_type;
};

/* Returns the number in @len @bytes, in the file's byte order. */
static uint64_t number(const struct pv_capture_file *file, const uint8_t *bytes, size_t len)
{
	uint64_t value = 0;

	for (size_t i = 0; i < len; i++)
		value = value << 8 | bytes[file->big_endian ? i : len - 1 - i];
	return value;
}

/* Sets the file's byte order to that in which @bytes are @magic. Returns false if neither fits. */
static bool take_order(struct pv_capture_file *file, const uint8_t *bytes, uint32_t magic)
{
	file->big_endian = bytes[0] == magic >> 24;
	return number(file, bytes, 4) == magic;
}

/* Ends the reading because of @damage, and returns false. */
static bool damaged(struct pv_capture_file *file, const char *damage)
{
	file->damage = damage;
	file->ended = true;
	return false;
}

/* Reads @len bytes. The file counts as cut if it ends here, unless they are a record's @first. */
static bool fetch(struct pv_capture_file *file, void *out, size_t len, bool first)
{
	const size_t got = pv_gzip_stream_read(&file->gzip, out, len);

	file->ended = got < len;
	file->cut = file->ended && (got != 0 || !first || file->gzip.cut);
	file->damage = file->ended ? file->gzip.trouble : NULL;
	return !file->ended;
}

/* Reads @len bytes into file->block, which grows as needed. */
static bool fetch_block(struct pv_capture_file *file, size_t len)
{
	if (len > MAX_BLOCK_LEN)
		return damaged(file, "a record claims more than 16 MB");
	if (len >= file->block_size) {
		free(file->block);
		file->block = malloc(file->block_size = PV_MAX(2 * len, UINT16_MAX));
		if (file->block == NULL)
			return damaged(file, "out of memory");
	}
	return fetch(file, file->block, len, false);
}

static bool add_interface(struct pv_capture_file *file, struct interface interface)
{
	if (file->n_interfaces == MAX_INTERFACES)
		return damaged(file, "it has more than 65536 interfaces");
	if (!PV_ARRAY_APPEND(file->interfaces, file->n_interfaces))
		return damaged(file, "out of memory");
	file->interfaces[file->n_interfaces - 1] = interface;
	return true;
}

/* Converts a timestamp to nanoseconds, and clamps it to the years from 1970 to 2106. */
static uint64_t time_of(const struct interface *interface, uint64_t ticks)
{
	const __int128_t ns = (__int128_t)ticks * PV_NS_PER_S / interface->ticks_each_s +
			      (__int128_t)interface->offset_s * PV_NS_PER_S;

	return (uint64_t)PV_MIN(PV_MAX(ns, 0), (__int128_t)(UINT32_MAX * PV_NS_PER_S));
}

static bool next_in_pcap(struct pv_capture_file *file, struct pv_capture_record *record)
{
	const struct interface *interface = file->interfaces;
	uint8_t head[PCAP_RECORD_LEN];
	size_t len;

	if (!fetch(file, head, sizeof(head), true))
		return false;
	len = number(file, head + 8, 4);
	if (!fetch_block(file, len))
		return false;
	*record = (struct pv_capture_record){
		.bytes = { file->block, len },
		.time_ns = time_of(interface, number(file, head, 4) * interface->ticks_each_s +
						      number(file, head + 4, 4)),
		.link_type = interface->link_type,
		.cut = len < number(file, head + 12, 4),
	};
	return true;
}

/* Applies the option if_tsresol. Returns false if the ticks of a second overflow 64 bits. */
static bool take_resolution(struct interface *interface, uint8_t resolution)
{
	const uint64_t base = resolution & RESOLUTION_BINARY ? 2 : 10;

	interface->ticks_each_s = 1;
	for (int left = resolution & ~RESOLUTION_BINARY; left > 0; left--)
		if (__builtin_mul_overflow(interface->ticks_each_s, base, &interface->ticks_each_s))
			return false;
	return true;
}

/* Adds the interface that a pcapng interface description block describes. */
static bool read_interface(struct pv_capture_file *file, struct pv_span body)
{
	struct interface interface = { .ticks_each_s = PV_NS_PER_S / PV_NS_PER_US };

	if (body.len < 8)
		return damaged(file, "an interface's block is too short");
	interface.link_type = (uint16_t)number(file, body.data, 2);
	interface.snap_len = (uint32_t)number(file, body.data + 4, 4);
	for (size_t at = 8, len; at + 4 <= body.len; at += 4 + PV_ROUND_UP(len, 4)) {
		const uint64_t code = number(file, body.data + at, 2);
		const uint8_t *value = body.data + at + 4;

		len = number(file, body.data + at + 2, 2);
		if (code == 0)
			break;
		if (len > body.len - at - 4 || (code == OPTION_RESOLUTION &&
						(len != 1 || !take_resolution(&interface, *value))))
			return damaged(file, "an option of an interface is malformed");
		if (code == OPTION_OFFSET && len == 8)
			interface.offset_s = (int64_t)number(file, value, 8);
	}
	return add_interface(file, interface);
}

/* Fills @record from a pcapng packet block of any of the three types. */
static bool read_packet(struct pv_capture_file *file, uint64_t type, struct pv_span body,
			struct pv_capture_record *record)
{
	const bool simple = type == BLOCK_SIMPLE_PACKET;
	const size_t head_len = simple ? 4 : 20;
	const struct interface *interface;
	uint64_t id, len, full_len;

	if (body.len < head_len)
		return damaged(file, "a packet's block is too short");
	id = simple ? 0 : number(file, body.data, type == BLOCK_PACKET ? 4 : 2);
	if (id >= file->n_interfaces)
		return damaged(file, "a packet is from an interface that it has not described");
	interface = &file->interfaces[id];
	full_len = number(file, body.data + head_len - 4, 4);
	if (simple)
		len = interface->snap_len != 0 ? PV_MIN(full_len, interface->snap_len) : full_len;
	else
		len = number(file, body.data + 12, 4);
	if (len > body.len - head_len)
		return damaged(file, "a packet is longer than its block");
	*record = (struct pv_capture_record){
		.bytes = { body.data + head_len, len },
		/* A simple block has no time. */
		.time_ns = simple ? file->time_ns
				  : time_of(interface, number(file, body.data + 4, 4) << 32 |
							       number(file, body.data + 8, 4)),
		.link_type = interface->link_type,
		.cut = len < full_len,
	};
	return true;
}

/*
 * Reads the rest of a pcapng block whose @type has been read, and points @body at its contents. A
 * section header sets the byte order; its own type reads the same in both orders.
 */
static bool read_block(struct pv_capture_file *file, uint64_t type, struct pv_span *body)
{
	const size_t ahead = type == BLOCK_SECTION ? 4 : 0;
	uint8_t head[8];
	size_t len;

	if (!fetch(file, head, 4 + ahead, false))
		return false;
	if (type == BLOCK_SECTION && !take_order(file, head + 4, BYTE_ORDER_MAGIC))
		return damaged(file, "a section has no byte order");
	len = number(file, head, 4);
	if (len % 4 != 0 || len < BLOCK_FRAME_LEN + ahead)
		return damaged(file, "a block has an impossible length");
	if (!fetch_block(file, len - BLOCK_FRAME_LEN - ahead + 4))
		return false;
	*body = (struct pv_span){ file->block, len - BLOCK_FRAME_LEN - ahead };
	if (number(file, body->data + body->len, 4) != len)
		return damaged(file, "a block has different lengths at its two ends");
	if (type != BLOCK_SECTION)
		return true;
	file->n_interfaces = 0;
	return (body->len >= 2 && number(file, body->data, 2) == 1) ||
	       damaged(file, "it is in a later version of pcapng than 1");
}

static bool next_in_pcapng(struct pv_capture_file *file, struct pv_capture_record *record)
{
	struct pv_span body;
	uint8_t head[4];

	while (fetch(file, head, sizeof(head), true)) {
		const uint64_t type = number(file, head, 4);

		if (!read_block(file, type, &body))
			return false;
		if (type == BLOCK_PACKET || type == BLOCK_OLD_PACKET || type == BLOCK_SIMPLE_PACKET)
			return read_packet(file, type, body, record);
		if (type == BLOCK_INTERFACE && !read_interface(file, body))
			return false;
	}
	return false;
}

bool pv_capture_file_next(struct pv_capture_file *file, struct pv_capture_record *record)
{
	if (file->ended || !(file->pcapng ? next_in_pcapng : next_in_pcap)(file, record))
		return false;
	file->records++;
	file->time_ns = record->time_ns;
	if (!pv_link_type_is_known(record->link_type)) {
		file->unknown = true;
		file->unknown_type = record->link_type;
	}
	return true;
}

#define KNOWN_LINKS "capture Ethernet, Linux cooked, raw IP or loopback"

/*
 * Recognizes the format, and reads the file's header. Fails only for a foreign format or link type;
 * pv_capture_file_result() reports any damage.
 */
static int read_heading(struct pv_capture_file *file, struct pv_error *error)
{
	struct interface interface = { .ticks_each_s = PV_NS_PER_S };
	uint8_t head[PCAP_HEADER_LEN] = { 0 };
	struct pv_span body;

	if (!fetch(file, head, 4, true) && (!file->cut || file->damage != NULL))
		return 0;
	file->pcapng = number(file, head, 4) == BLOCK_SECTION;
	if (file->pcapng) {
		read_block(file, BLOCK_SECTION, &body);
		return 0;
	}
	if (take_order(file, head, PCAP_MICROSECONDS))
		interface.ticks_each_s /= PV_NS_PER_US;
	else if (!take_order(file, head, PCAP_NANOSECONDS))
		return pv_fail(error, EINVAL,
			       "%s: this is not a pcap or pcapng file; save it as one", file->path);
	if (!fetch(file, head + 4, sizeof(head) - 4, false))
		return 0;
	/* The field's upper bits announce a frame check sequence, which is ignored like padding. */
	interface.link_type = (uint16_t)number(file, head + 20, 4);
	if (!pv_link_type_is_known(interface.link_type))
		return pv_fail(error, ENOTSUP, "%s: cannot read the link type %u; " KNOWN_LINKS,
			       file->path, interface.link_type);
	add_interface(file, interface);
	return 0;
}

struct pv_capture_file *pv_capture_file_from(FILE *stream, const char *path, struct pv_error *error)
{
	struct pv_capture_file *file = calloc(1, sizeof(*file));

	if (file == NULL) {
		fclose(stream);
		(void)pv_fail_memory(error);
		return NULL;
	}
	file->path = path;
	if (pv_gzip_stream_open(&file->gzip, stream) < 0)
		(void)pv_fail_memory(error);
	else if (read_heading(file, error) == 0 && pv_capture_file_result(file, error) >= 0)
		return file;
	pv_capture_file_close(file);
	return NULL;
}

struct pv_capture_file *pv_capture_file_open(const char *path, struct pv_error *error)
{
	FILE *stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");

	if (stream != NULL)
		return pv_capture_file_from(stream, path, error);
	pv_error_set(error, "%s: cannot read it: %s", path, strerror(errno));
	return NULL;
}

void pv_capture_file_close(struct pv_capture_file *file)
{
	if (file == NULL)
		return;
	pv_gzip_stream_close(&file->gzip);
	free(file->interfaces);
	free(file->block);
	free(file);
}

int pv_capture_file_result(const struct pv_capture_file *file, struct pv_error *error)
{
	if (file->damage != NULL && file->records == 0)
		return pv_fail(error, EIO, "%s: cannot read it: %s", file->path, file->damage);
	if (file->damage != NULL)
		return pv_fail(error, EIO,
			       "%s: cannot read on after packet %" PRIu64
			       ": %s; 'editcap -r' can save those before it",
			       file->path, file->records, file->damage);
	pv_error_set(error, "%s: ", file->path);
	if (file->cut)
		pv_error_append(error,
				"the file is cut short; its %" PRIu64 " whole packet%s read%s",
				file->records, file->records == 1 ? " was" : "s were",
				file->unknown ? ", but " : "");
	if (file->unknown)
		pv_error_append(error, "packets of the link type %u count as not_ip; " KNOWN_LINKS,
				file->unknown_type);
	return file->cut || file->unknown;
}
