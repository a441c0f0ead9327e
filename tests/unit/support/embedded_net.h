/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A network of embedded nodes, whose files exist only in memory. A node is polled only after
 * a packet and when it says that it is due.
 *
 *       r1        the path "main"
 *   src    dst
 *       r2        its backup "spare"
 */
#pragma once

#include <pathval/live.h>

#include "tests/unit/support/sim.h"

#define DELAY_NS PV_NS_PER_MS
#define PAYLOAD "E: a payload"

/* A node's id, and the interface that leads to it, are these plus 1. */
enum {
	SRC,
	R1,
	R2,
	DST,
	NODES
};

static const char *const net_names[NODES] = { "src", "r1", "r2", "dst" };

struct frame {
	struct frame *next;
	uint64_t arrival_ns;
	unsigned int to;
	struct pv_packet packet;
};

extern struct network {
	char text[2048];
	struct host {
		struct pv_live *live;
		char text[1024], key[128], log[4096];
		bool cut; /* packets to it are lost */
		unsigned int polls, verdicts[PV_DROP_FIRST + 128];
	} at[NODES];
	struct frame *first, **last;
	uint64_t now_ns, digest;
	int buffers; /* that the test has not been given back */
	struct pv_error error;
} net;

/* Replaces the first @old in @text. */
void net_edit(char *text, const char *old, const char *new);

/* Writes the texts of all files, for paths in @protocol. */
void net_plan(const char *protocol);

/* Opens node @i or, if it is open, reloads it. The files are gone afterward. */
int net_load(unsigned int i);

/* Returns a packet in a buffer of its own, which net_carry_out() frees. */
struct pv_packet net_copy_of(const void *bytes, size_t len);

/* Counts the verdict that node @i has given to @packet, and puts that on its link if it leaves. */
void net_carry_out(unsigned int i, const struct pv_packet *packet);

/* Calls @poll on node @i until that returns nothing. */
void net_drain(unsigned int i, __typeof__(pv_live_poll) *poll);

/* Moves the clock on, from event to event. */
void net_run(uint64_t duration_ns);

/* Opens all nodes, and gives them the time to set up their paths. */
void net_start(void);

/* Closes all nodes, and fails if one has kept a buffer. */
void net_stop(void);

/* Has node @i send one packet on @session. */
enum pv_verdict net_send_on(unsigned int i, const struct pv_session *session);

/* Returns whether a packet gets through each way. */
bool net_carries(void);
