/* SPDX-License-Identifier: BSD-3-Clause */
/* Capture files as ports. */
#pragma once

#include "capture/capture_file.h"
#include "dataplane/net/port.h"
#include "util/file.h"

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

	/* If it is set, it sees each record as that becomes a frame. */
	void (*watch)(void *context, const struct pv_capture_record *record,
		      struct rte_mbuf *frame);
	void *context;

	struct pv_capture_file *file;
	struct pv_capture_record next;
	bool has_next;
};

/* "-" is standard input. The caller sets pool before the first receive, and closes the file. */
PV_MUST_CHECK int pv_capture_reader_open(struct pv_capture_reader *reader, const char *path,
					 struct pv_error *error);

/* Writes classic pcap: Ethernet, microseconds. Commit or discard its output. */
struct pv_capture_writer {
	struct pv_port port;
	struct pv_output output;
	const uint64_t *now_ns;
};

PV_MUST_CHECK int pv_capture_writer_open(struct pv_capture_writer *writer, const char *path,
					 const uint64_t *now_ns, struct pv_error *error);
