/* SPDX-License-Identifier: BSD-3-Clause */
/* Capture files as ports. */
#pragma once

#include "file.h"
#include "port.h"

struct pcap;

/* Yields Ethernet frames without VLAN tags, whatever link type the file has. */
struct pv_capture_reader {
	struct pv_port port;
	struct rte_mempool *pool;
	/*
	 * The time of the frames last received. If keep_time, it is theirs, and a burst ends where
	 * the time changes. Otherwise it is the present.
	 */
	uint64_t now_ns;
	uint64_t pause_ns; /* if keep_time: a later frame waits for one receive at this time */
	bool keep_time;
	bool keep_framing; /* Ethernet frames keep their addresses and tags */
	bool ended;

	const char *path;
	struct pcap *pcap;
	int link_type;
	int status; /* of the last read */
	struct pcap_pkthdr *next;
	const uint8_t *next_bytes;
};

/* Reads pcap or pcapng. "-" is standard input. The caller sets pool before the first receive. */
PV_MUST_CHECK int pv_capture_reader_open(struct pv_capture_reader *reader, const char *path,
					 struct pv_error *error);

/*
 * Why the reader ended. Returns 0 at the end of the file, 1 and a message if the file is cut
 * short inside a packet, and a negative errno if it cannot be read on.
 */
PV_MUST_CHECK int pv_capture_reader_result(const struct pv_capture_reader *reader,
					   struct pv_error *error);
void pv_capture_reader_close(struct pv_capture_reader *reader);

/* Writes classic pcap: Ethernet, microseconds. Commit or discard its output. */
struct pv_capture_writer {
	struct pv_port port;
	struct pv_output output;
	const uint64_t *now_ns;
};

PV_MUST_CHECK int pv_capture_writer_open(struct pv_capture_writer *writer, const char *path,
					 const uint64_t *now_ns, struct pv_error *error);
