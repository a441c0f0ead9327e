/* SPDX-License-Identifier: BSD-3-Clause */
/* What the files of this folder share. */
#pragma once

#include "cheat/cheat.h"

/* How many earlier messages and bursts it remembers. */
#define PV_CHEAT_MEMORY 16

struct pv_cheat_message {
	size_t len;
	uint8_t bytes[PV_MESSAGE_MAX_LEN];
};

struct pv_cheat {
	const struct pv_network *network;
	struct pv_params params;
	struct pv_digest digest;
	struct pv_cheat_io io;
	struct pv_cheat_plan plan;
	struct pv_worker *corrupt[PV_MAX_HOPS + 1];   /* by hop; NULL for an honest node */
	const struct pv_node *nodes[PV_MAX_HOPS + 1]; /* that those workers belong to */
	uint64_t random;

	/* What it has learned of the path's forward direction, in the epoch of the last message. */
	uint64_t epoch;
	struct pv_grants known;

	struct pv_cheat_message arriving; /* the pieces of one message, which are sent in a row */
	struct pv_cheat_message messages[PV_CHEAT_MEMORY];
	unsigned int n_messages;
	struct pv_cheat_burst bursts[PV_CHEAT_MEMORY];
	unsigned int n_bursts;

	/* Of the present attack. */
	bool noisy;
	unsigned int skipped; /* the honest router that the packets have gone around, or 0 */

	/* Scratch space. */
	struct pv_duplex_grants grants;
	struct pv_cheat_message forged;
};

/* A random number below @bound, by SplitMix64. */
static inline unsigned int pv_cheat_draw(struct pv_cheat *cheat, size_t bound)
{
	uint64_t x = cheat->random += UINT64_C(0x9e3779b97f4a7c15);

	x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
	return (unsigned int)((x ^ x >> 31) % PV_MAX(bound, 1));
}

static inline uint64_t pv_cheat_now(const struct pv_cheat *cheat)
{
	return cheat->io.wait(cheat->io.context, 0);
}

/* The node of any cheating hop, for its AES back end and its tables. */
const struct pv_node *pv_cheat_any_node(const struct pv_cheat *cheat);

/* edits.c. A field is known by its name in the protocol's dissect, and by its hop or PV_NO_HOP. */
struct pv_cheat_field {
	const char *name;
	int hop;
	uint8_t *bytes;
	size_t len; /* 0 if the packet has no such field */
};

struct pv_cheat_field pv_cheat_find(const struct pv_cheat *cheat, struct pv_cheat_packet *packet,
				    const char *name, int hop);
/* The name of a random field that belongs to no hop. */
const char *pv_cheat_draw_name(struct pv_cheat *cheat, struct pv_cheat_burst *burst);
/* Copies the fields of @from_hop in @from over those of @to_hop in @to: all, or the one with @name.
 */
void pv_cheat_splice(const struct pv_cheat *cheat, struct pv_cheat_burst *to, int to_hop,
		     struct pv_cheat_burst *from, int from_hop, const char *name);
/* Changes each payload, and its DataHash if @rehash. A second call changes the payloads back. */
void pv_cheat_switch_payloads(const struct pv_cheat *cheat, struct pv_cheat_burst *burst,
			      bool rehash);
void pv_cheat_copy_payloads(struct pv_cheat_burst *to, const struct pv_cheat_burst *from);
void pv_cheat_restamp(const struct pv_cheat *cheat, struct pv_cheat_burst *burst);
void pv_cheat_edit_at_random(struct pv_cheat *cheat, struct pv_cheat_burst *burst);
/* A random one of the bursts that it has seen. There is one once an attack has begun. */
struct pv_cheat_burst *pv_cheat_recall(struct pv_cheat *cheat);

/* impersonate.c. Does to @burst what node @hop would, as far as the known grants allow. */
void pv_cheat_impersonate(struct pv_cheat *cheat, unsigned int hop, struct pv_cheat_burst *burst);
/* At the cheating router @hop of epic-l4: does the unmasking of the router that was skipped. */
void pv_cheat_unmask(struct pv_cheat *cheat, unsigned int hop, struct pv_cheat_burst *burst);

/* impersonate_atomos.c */
void pv_cheat_forge_atomos(const struct pv_cheat *cheat, unsigned int hop,
			   struct pv_cheat_packet *packet);
