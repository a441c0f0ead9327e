/* SPDX-License-Identifier: BSD-3-Clause */
/* Ports that receive from a capture file, or transmit into one. */
#pragma once

#include "capture/capture_file.h"
#include "capture/pace.h"
#include "dataplane/net/port.h"
#include "util/file.h"

/* A port that receives a file's packets as untagged Ethernet frames, whatever the link type. */
struct pv_capture_reader {
	struct pv_port port;
	struct rte_mempool *pool;
	/*
	 * The time of the frames last received. With keep_time it is their time in the capture, and
	 * a burst ends where that time changes. Otherwise it is the system's time.
	 */
	uint64_t now_ns;
	uint64_t pause_ns; /* with keep_time: an empty receive at this time precedes later frames */
	bool keep_time;
	/*
	 * If pace is set, a record's time in the capture is replaced by when it is due after this.
	 */
	uint64_t start_ns;
	struct pv_pace *pace;
	bool keep_framing; /* Ethernet frames keep their addresses and tags */
	bool ended;
	const char *unread_framing; /* the first that pv_unread_framing() has named, or NULL */

	/* If watch is set, it is called with each record and the frame made from it. */
	void (*watch)(void *context, const struct pv_capture_record *record,
		      struct rte_mbuf *frame);
	void *context;

	struct pv_capture_file *file;
	struct pv_capture_record next;
	bool has_next;
};

/*
 * Opens @path, or standard input for "-". Returns 0 or -EINVAL. The caller sets reader->pool before
 * the first receive, and closes reader->file at the end.
 */
PV_MUST_CHECK int pv_capture_reader_open(struct pv_capture_reader *reader, const char *path,
					 struct pv_error *error);

/* A port that writes classic pcap, with Ethernet frames and times in microseconds. */
struct pv_capture_writer {
	struct pv_port port;
	struct pv_output output;
	const uint64_t *now_ns;
};

/*
 * Opens @path, and writes the file's header. Each frame is recorded with the time then at @now_ns.
 * Returns 0 or a negative errno. The caller commits or discards writer->output.
 */
PV_MUST_CHECK int pv_capture_writer_open(struct pv_capture_writer *writer, const char *path,
					 const uint64_t *now_ns, struct pv_error *error);
