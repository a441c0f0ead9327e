/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Fuzzes the capture reader. An input is two bytes that pick an offset, and then a file. The file
 * is read whole, cut off at that offset, and as gzip in two members that meet there. Its packets
 * are dissected as by pvctl inspect.
 */
#include <netinet/in.h>
#include <zlib.h>

#include "apps/pvctl/dissect.h"
#include "capture/capture_file.h"
#include "network/link.h"
#include "protocols/list.h"
#include "tests/fuzz/fuzz.h"
#include "util/cursor.h"

#define MAX_RECORDS 64
#define MAX_SEED_LEN 1024
#define GZIP_FIRST_BYTE 0x1f
#define LINK_TYPE_RAW 101

/* What a file has yielded. */
struct reading {
	int result;
	size_t count;
	struct {
		uint64_t time_ns;
		uint64_t sum;
	} records[MAX_RECORDS];
};

static void inspect(struct pv_capture_record record)
{
	static struct udp_ports ports;
	uint8_t *copy = fuzz_copy(record.bytes, 1, 0);
	json_t *packet;

	udp_ports_add(&ports, PV_DEFAULT_UDP_PORT);
	record.bytes.data = copy + 1;
	packet = dissect_record(&record, &ports);
	require(json_dumpb(packet, NULL, 0, 0) != 0);
	json_decref(packet);
	free(copy);
}

static bool is_gzip(struct pv_span bytes)
{
	return bytes.len != 0 && bytes.data[0] == GZIP_FIRST_BYTE;
}

static struct reading read_capture(struct pv_span bytes, bool inspecting)
{
	FILE *stream = fmemopen((void *)bytes.data, bytes.len, "r");
	struct reading reading = { .result = -EINVAL };
	struct pv_capture_record record;
	struct pv_capture_file *file;

	require(stream != NULL);
	file = pv_capture_file_from(stream, "input", &fuzz_error);
	for (; file != NULL && reading.count < MAX_RECORDS && pv_capture_file_next(file, &record);
	     reading.count++) {
		/* The reader's buffer is larger than a block, and would hide a read past that. */
		require(is_gzip(bytes) ||
			memmem(bytes.data, bytes.len, record.bytes.data, record.bytes.len) != NULL);
		require(record.time_ns / PV_NS_PER_S <= UINT32_MAX);
		reading.records[reading.count].time_ns = record.time_ns;
		reading.records[reading.count].sum =
			crc32(record.link_type, record.bytes.data, (uInt)record.bytes.len);
		if (inspecting)
			inspect(record);
	}
	if (file != NULL)
		reading.result = pv_capture_file_result(file, &fuzz_error);
	if (reading.result != 0)
		fuzz_check_error();
	pv_capture_file_close(file);
	return reading;
}

static bool begins_with(const struct reading *whole, const struct reading *part)
{
	return part->count <= whole->count &&
	       memcmp(whole->records, part->records, part->count * sizeof(part->records[0])) == 0;
}

static void add_member(struct pv_writer *out, struct pv_span bytes)
{
	z_stream zlib = { .next_in = (Bytef *)bytes.data,
			  .avail_in = (uInt)bytes.len,
			  .next_out = out->start + out->len,
			  .avail_out = (uInt)(out->size - out->len) };

	/* The least window and memory, and 16 for gzip. */
	require(deflateInit2(&zlib, 1, Z_DEFLATED, 9 + 16, 1, Z_DEFAULT_STRATEGY) == Z_OK &&
		deflate(&zlib, Z_FINISH) == Z_STREAM_END && deflateEnd(&zlib) == Z_OK);
	out->len += zlib.total_out;
}

static void run(const char *name, struct pv_span input)
{
	const uint16_t place = take16(&input);
	const size_t size = 2 * input.len + 128;
	const struct reading whole = read_capture(input, true);
	struct pv_span rest = input;
	const struct pv_span start = take_bytes(&rest, place % (input.len + 1));
	struct reading other = read_capture(start, false);
	struct pv_writer packed;

	(void)name;
	if (is_gzip(input))
		return;
	require(begins_with(&whole, &other));
	packed = (struct pv_writer){ malloc(size), size, 0, false };
	require(packed.start != NULL);
	add_member(&packed, start);
	add_member(&packed, rest);
	other = read_capture(pv_written_since(&packed, 0), false);
	require(other.result == whole.result && other.count == whole.count &&
		begins_with(&whole, &other));
	free(packed.start);
}

/* A seed that is being written, in either byte order. */
struct draft {
	struct pv_writer out;
	bool little_endian;
	uint8_t bytes[MAX_SEED_LEN];
};

static void begin(struct draft *draft, bool little_endian)
{
	*draft = (struct draft){ { draft->bytes, MAX_SEED_LEN, 0, false }, little_endian, { 0 } };
	pv_write_number(&draft->out, 100, 2);
}

/* Takes pairs of a length and a number. */
#define PUT(draft, ...) \
	put(draft, (const uint64_t[]){ __VA_ARGS__ }, PV_COUNT(((const uint64_t[]){ __VA_ARGS__ })))

static void put(struct draft *draft, const uint64_t *pairs, size_t count)
{
	for (size_t i = 0; i < count; i += 2)
		pv_write_number(&draft->out,
				draft->little_endian
					? __builtin_bswap64(pairs[i + 1]) >> (64 - 8 * pairs[i])
					: pairs[i + 1],
				pairs[i]);
}

/* Appends a common header in UDP and IPv4, followed by zeros. Nothing verifies its proofs. */
static void put_packet(struct draft *draft, uint8_t protocol, uint8_t kind, size_t len)
{
	const bool little_endian = draft->little_endian;
	const size_t end = draft->out.len + len;

	draft->little_endian = false;
	PUT(draft, 2, 0x4500, 2, len, 5, 0, 1, IPPROTO_UDP, 2, 0, 8, 0);
	PUT(draft, 4, PV_DEFAULT_UDP_PORT, 2, len - 20, 2, 0);
	PUT(draft, 1, PV_WIRE_VERSION, 1, protocol, 1, kind, 2, 1, 1, 2, 2, 20);
	pv_write_room(&draft->out, end - draft->out.len);
	draft->little_endian = little_endian;
}

static void seed_pcap(uint8_t protocol)
{
	struct draft draft;

	begin(&draft, protocol % 2);
	PUT(&draft, 4, protocol & 2 ? 0xa1b2c3d4 : 0xa1b23c4d, 2, 2, 2, 4, 8, 0, 4, 65535, 4,
	    LINK_TYPE_RAW);
	PUT(&draft, 4, 1, 4, 2, 4, 400, 4, 400);
	put_packet(&draft, protocol, protocol == 0 ? PV_KIND_CONTROL : PV_KIND_DATA, 400);
	fuzz_seed(draft.bytes, draft.out.len);
}

/* Adds a pcapng seed with two interfaces, and a packet in each kind of block. */
static void seed_pcapng(bool little_endian)
{
	static const uint8_t tagged[] = { [12] = 0x81, [16] = 0x88, 0xb5, PV_WIRE_VERSION, 1 };
	struct draft draft, packed;

	begin(&draft, little_endian);
	PUT(&draft, 4, 0x0a0d0d0a, 4, 28, 4, 0x1a2b3c4d, 2, 1, 2, 0, 8, UINT64_MAX, 4, 28);
	PUT(&draft, 4, 1, 4, 44, 2, LINK_TYPE_RAW, 2, 0, 4, 0, 2, 9, 2, 1, 1, 9, 3, 0, 2, 14, 2, 8,
	    8, 1, 4, 0, 4, 44);
	PUT(&draft, 4, 1, 4, 20, 2, PV_LINK_TYPE_ETHERNET, 2, 0, 4, 64, 4, 20);
	PUT(&draft, 4, 6, 4, 52, 4, 1, 8, 5, 4, sizeof(tagged), 4, 60);
	pv_write_bytes(&draft.out, tagged, sizeof(tagged));
	PUT(&draft, 4, 52, 4, 3, 4, 56, 4, 40);
	put_packet(&draft, 1, PV_KIND_PROBE, 40);
	PUT(&draft, 4, 56, 4, 2, 4, 32, 4, 0, 8, 6, 4, 0, 4, 0, 4, 32);
	fuzz_seed(draft.bytes, draft.out.len);
	begin(&packed, false);
	add_member(&packed.out, pv_written_since(&draft.out, 2));
	fuzz_seed(packed.bytes, packed.out.len);
}

static void seed(const char *name)
{
	const struct pv_protocol *protocol;

	(void)name;
	seed_pcap(0);
	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++)
		seed_pcap(protocol->id);
	seed_pcapng(false);
	seed_pcapng(true);
}

const struct fuzz_target fuzz_captures = { seed, run };
