/* SPDX-License-Identifier: BSD-3-Clause */
/* The port that writes transmitted frames to a pcap file. */
#include "dataplane/port/capture_port.h"
#include "util/clock.h"

#define PCAP_MAGIC_MICROSECONDS 0xa1b2c3d4

struct file_header {
	uint32_t magic;
	uint16_t version[2];
	uint32_t reserved[2];
	uint32_t snap_len;
	uint32_t link_type;
};

struct record_header {
	uint32_t seconds;
	uint32_t microseconds;
	uint32_t captured_len;
	uint32_t len;
};

/* Writes and frees all @frames. A failed write sets the stream's error flag for the commit. */
static uint16_t writer_transmit(struct pv_port *port, struct rte_mbuf **frames, uint16_t n)
{
	struct pv_capture_writer *writer = (struct pv_capture_writer *)port;
	struct record_header record = {
		.seconds = (uint32_t)(*writer->now_ns / PV_NS_PER_S),
		.microseconds = (uint32_t)(*writer->now_ns % PV_NS_PER_S / PV_NS_PER_US),
	};

	for (uint16_t i = 0; i < n; i++) {
		record.captured_len = record.len = frames[i]->data_len;
		fwrite_unlocked(&record, sizeof(record), 1, writer->output.stream);
		fwrite_unlocked(rte_pktmbuf_mtod(frames[i], void *), record.len, 1,
				writer->output.stream);
	}
	rte_pktmbuf_free_bulk(frames, n);
	return n;
}

int pv_capture_writer_open(struct pv_capture_writer *writer, const char *path,
			   const uint64_t *now_ns, struct pv_error *error)
{
	const struct file_header header = {
		.magic = PCAP_MAGIC_MICROSECONDS,
		.version = { 2, 4 },
		.snap_len = UINT16_MAX,
		.link_type = PV_LINK_TYPE_ETHERNET,
	};
	int ret;

	*writer = (struct pv_capture_writer){
		.port = { .transmit = writer_transmit, .mtu = UINT16_MAX },
		.now_ns = now_ns,
	};
	ret = pv_output_open(&writer->output, path, 0, error);
	if (ret == 0)
		fwrite(&header, sizeof(header), 1, writer->output.stream);
	return ret;
}
