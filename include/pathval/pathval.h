/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * libpathval: path validation on packets in the caller's buffers.
 *
 * Open a node from its configuration file, make a worker for each thread, and pass bursts of
 * packets through the workers. The library does no packet I/O and reads no clock while it runs:
 * every call takes the time, in nanoseconds since 1970. The calls that take packets never
 * allocate, log, block or lock, except for OpenSSL's scratch memory in the Atomos protocols.
 *
 * Such a node runs the sessions that were provisioned for it. <pathval/live.h> has a node that sets
 * them up in band. Payloads are opaque to both, so the caller chooses each packet's path, and
 * checks the inner addresses of what is delivered.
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

/* What probes have found out about a path. The values never change. */
enum pv_health {
	PV_HEALTH_UNKNOWN, /* no probe has told yet, or this node sees none */
	PV_HEALTH_UP,
	PV_HEALTH_DOWN,
	PV_HEALTH_DEGRADED /* the path loses more packets than congestion explains */
};

/*
 * The library fills in the next two structures. Later releases may add fields at their ends, so
 * each begins with its size in the library that is running.
 */
struct pv_link_info {
	size_t size;
	const char *peer; /* the name of the node at the other end */
	uint32_t mtu;	  /* the longest packet, with its pathval header; 0 if an end is revoked */
	uint16_t interface;	 /* of the link at this node */
	uint16_t peer_interface; /* and at the other */
};

struct pv_path_info {
	size_t size;
	const char *source; /* the name of the node whose path it is */
	const char *name;
	const char *protocol;
	const char *trouble;		  /* why this source cannot set it up, or NULL */
	const struct pv_session *session; /* NULL at a router, and while it cannot carry packets */
	uint64_t good_until_ns;		  /* when its keys run out unless it is renewed, or 0 */
	uint64_t rtt_ns;		  /* 0 if it is not known */
	uint16_t hops;			  /* the routers and the destination */
	uint16_t hop;	 /* this node: 0 at the source, and hops at the destination */
	uint16_t health; /* an enum pv_health */
	bool backup;	 /* it stands in for another path */
	bool in_use;	 /* a live source has chosen it for traffic */
};

/*
 * A listing calls one of these for each element. The function may ask the node questions, but must
 * not change it. Structures and texts last until it returns; a session lasts as it otherwise does.
 */
typedef void pv_counter_fn(void *context, const char *name, uint64_t value);
typedef void pv_link_fn(void *context, const struct pv_link_info *link);
typedef void pv_path_fn(void *context, const struct pv_path_info *path);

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

/* Lists the node's links, by the names of their peers. */
void pv_node_links(const struct pv_node *node, pv_link_fn *visit, void *context);

/* Lists the paths for which the node has a session. */
void pv_node_paths(const struct pv_node *node, pv_path_fn *visit, void *context);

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

/*
 * Lists what the worker has counted for @session or, if that is NULL, for its protocols. Call it on
 * the worker's thread. Only the sums over all workers add up. The manual's page on embedding has
 * the names, to which later releases may add.
 */
void pv_worker_counters(const struct pv_worker *worker, const struct pv_session *session,
			pv_counter_fn *visit, void *context);

#ifdef __cplusplus
}
#endif
