/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * libpathval: path validation on packets in the caller's buffers.
 *
 * Open a node from its configuration file, make a worker for each thread, and pass bursts of
 * packets through the workers. The library does no packet I/O and reads no clock while it runs:
 * every call takes the time, in nanoseconds since 1970. The calls that take packets never
 * allocate, log, block or lock, except for OpenSSL's scratch memory in the Atomos protocols.
 *
 * A node runs the sessions that were provisioned for it. Set-up in band, and the check of a
 * delivered packet's inner source address, are the programs' and not part of this interface.
 *
 * Pointers must not be NULL, except where it says so and in the calls that free.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <pathval/verdict.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * The most packets that a poll returns, and that are handled side by side. Send and receive take
 * any number, but queues are sized for a poll after every burst of this many.
 */
#define PV_BURST 32

struct pv_node;
struct pv_session;
struct pv_worker;

/* Why a call failed, in one line that names the file, the setting and the cure. */
struct pv_error {
	char message[1024];
};

/*
 * One packet in contiguous memory, at any alignment. Start from all zeros. Workers update every
 * field but buffer in place. After PV_HELD the descriptor is free again, but its bytes are the
 * worker's until a poll returns them with the same buffer.
 */
struct pv_packet {
	uint8_t *data;
	void *buffer; /* the caller's handle; NULL if a worker made the packet */
	const struct pv_session *session; /* what to send it on, or what it was delivered from */
	uint32_t len;
	uint16_t headroom;  /* writable bytes before data */
	uint16_t tailroom;  /* and after the packet; a header that grows may move it there */
	uint16_t interface; /* the link that it came by; after PV_FORWARD, the one to leave by */
	uint16_t flow;	    /* packets with equal values should stay in order */
	uint16_t verdict;   /* an enum pv_verdict */
	uint16_t reserved;  /* 0 */
};

/* The contents of a file, in memory. Its name is as the configuration resolves it. */
struct pv_file {
	const char *name;
	const void *data;
	size_t len;
};

/* Returns the library's release, as "MAJOR.MINOR.PATCH". */
const char *pv_version(void);

/*
 * Loads a node's configuration with its network, key and sessions. Returns NULL on failure.
 *
 * For live traffic, @start_ns is the present time. A gateway neither issues nor accepts stamps from
 * before then plus the skew, which is what makes a restart safe.
 *
 * To make or check a recording, it is 0. Workers then do slow work on the spot, hold no packet for
 * it, and keep packets in order across flows.
 */
struct pv_node *pv_node_open(const char *config_file, uint64_t start_ns, struct pv_error *error);

/*
 * Works like pv_node_open(), but takes from @files, which may be NULL, each file that is among
 * them. It keeps no pointer to them. An audit log that is among them is kept in memory.
 *
 * Returns 0, or sets @node to NULL and returns one of these, or a code that a later release adds:
 *
 *   -ENOENT   a file does not exist
 *   -EACCES   a file may not be read, or holds secrets and is open to others
 *   -EIO      a file cannot be read or written for another reason
 *   -EINVAL   a file has a mistake, or the files do not agree
 *   -EPERM    the node is revoked, or its own policy or settings forbid one of its paths
 *   -ENOTSUP  the configuration is valid, but not for this call or this machine
 *   -ENOMEM   memory has run out
 */
int pv_node_load(struct pv_node **node, const char *config_file, const struct pv_file *files,
		 size_t n_files, uint64_t start_ns, struct pv_error *error);

/* Frees a node whose workers have been freed, and wipes its keys. */
void pv_node_free(struct pv_node *node);

/*
 * Returns the most packets that one worker holds at a time. The caller needs as many spare buffers.
 */
unsigned int pv_node_max_held(const struct pv_node *node);

/*
 * Returns a gateway's session for the path called @path that the node called @source opened, or
 * NULL if no such path ends at the node. The session lasts as long as the node, and serves both
 * directions.
 */
const struct pv_session *pv_node_session(const struct pv_node *node, const char *source,
					 const char *path);

/* Returns the length of the longest packet that the session carries. */
unsigned int pv_session_mtu(const struct pv_session *session);

/* Returns the headroom that each packet needs to be sent on the session. */
unsigned int pv_session_headroom(const struct pv_session *session);

/*
 * Makes a worker, or returns NULL on failure. A node makes up to 64 workers in its life, one at a
 * time. Each worker belongs to one thread at a time.
 */
struct pv_worker *pv_worker_new(struct pv_node *node, struct pv_error *error);

/* Frees a worker. Flush it first, or the buffers that it holds are never given back. */
void pv_worker_free(struct pv_worker *worker);

/*
 * Wraps packets and gives each a verdict. Set data, len, headroom, flow, and a session of the
 * worker's node. If that is NULL, the verdict is PV_DROP_NO_SESSION.
 */
void pv_worker_send(struct pv_worker *worker, struct pv_packet *packets, unsigned int n,
		    uint64_t now_ns);

/*
 * Validates packets from links, then updates or unwraps them. Set data (the pathval header), len,
 * headroom, tailroom, interface and flow. A node with several roles may do both in one call.
 */
void pv_worker_receive(struct pv_worker *worker, struct pv_packet *packets, unsigned int n,
		       uint64_t now_ns);

/*
 * Runs timers, and returns how many packets it put in @packets: ones that were held (and may be
 * again), and ones that the worker made, whose bytes last until its next call. Call it until it
 * returns 0: after every burst, when pv_worker_due() has come, and every few milliseconds.
 */
unsigned int pv_worker_poll(struct pv_worker *worker, struct pv_packet packets[PV_BURST],
			    uint64_t now_ns);

/*
 * Returns, after a poll that returned 0, the time of a protocol's next timer, or UINT64_MAX.
 * Confirmations and the results of background work set no timer: the regular polls pick them up.
 */
uint64_t pv_worker_due(const struct pv_worker *worker);

/* Works like pv_worker_poll(), but waits for no timer. Call it at the end of the input. */
unsigned int pv_worker_flush(struct pv_worker *worker, struct pv_packet packets[PV_BURST],
			     uint64_t now_ns);

/*
 * Does the slow work that a worker has asked for, such as agreeing on keys, and returns whether
 * there was any. Call it every few milliseconds from one other thread.
 */
bool pv_worker_background(const struct pv_worker *worker);

#ifdef __cplusplus
}
#endif
