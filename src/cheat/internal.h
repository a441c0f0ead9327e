/* SPDX-License-Identifier: BSD-3-Clause */
/* The state of the cheating nodes, and the functions that the files of this folder share. */
#pragma once

#include "cheat/cheat.h"

/* How many earlier messages, and how many earlier bursts, the cheating nodes remember. */
#define PV_CHEAT_MEMORY 16

struct pv_cheat_message {
	size_t len;
	uint8_t bytes[PV_MESSAGE_MAX_LEN];
};

/* What attacks on set-up, and those that reuse earlier packets, need. */
struct pv_cheat_memory {
	struct pv_cheat_message arriving; /* collects a message's pieces, which come in a row */
	struct pv_cheat_message messages[PV_CHEAT_MEMORY];
	unsigned int n_messages;
	struct pv_cheat_burst bursts[PV_CHEAT_MEMORY];
	unsigned int n_bursts;

	/* Scratch space. */
	struct pv_duplex_grants grants;
	struct pv_cheat_message forged;
};

struct pv_cheat {
	const struct pv_network *network;
	struct pv_params params;
	struct pv_digest digest;
	struct pv_cheat_io io;
	struct pv_cheat_plan plan;
	struct pv_worker *corrupt[PV_MAX_HOPS + 1];   /* by hop; NULL for an honest node */
	const struct pv_node *nodes[PV_MAX_HOPS + 1]; /* the nodes that those workers belong to */
	uint64_t random;			      /* the state of pv_splitmix64() */

	/* The grants learned for the path's forward direction, in the epoch of the last message. */
	uint64_t epoch;
	struct pv_grants known;

	/* The state of the attack in progress. */
	bool noisy;
	unsigned int skipped; /* the honest router that the packets have gone around, or 0 */

	struct pv_cheat_memory memory[]; /* one, if there is an io */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare */
#define PV_FOR_EACH_PACKET(p, burst) \
	for (struct pv_cheat_packet *p = (burst)->packet; p < (burst)->packet + (burst)->n; p++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Returns a random number below @bound, or 0 if @bound is 0. */
static inline unsigned int pv_cheat_draw(struct pv_cheat *cheat, size_t bound)
{
	return (unsigned int)(pv_splitmix64(&cheat->random) % PV_MAX(bound, 1));
}

/* Returns the simulated time in nanoseconds, without advancing it. */
static inline uint64_t pv_cheat_now(const struct pv_cheat *cheat)
{
	return cheat->io.wait(cheat->io.context, 0);
}

/* Returns any node that cheats, for its AES back end and its tables, or NULL if none does. */
const struct pv_node *pv_cheat_any_node(const struct pv_cheat *cheat);

/* A field of a data packet, known by its name in the protocol's dissect operation and its hop. */
struct pv_cheat_field {
	const char *name;
	int hop; /* or PV_NO_HOP for a field that belongs to no hop */
	uint8_t *bytes;
	size_t len; /* 0 if the packet has no such field */
};

/* Finds the field @name of @hop in @packet. */
struct pv_cheat_field pv_cheat_find(const struct pv_cheat *cheat, struct pv_cheat_packet *packet,
				    const char *name, int hop);

/* Draws a field of the burst's first packet that belongs to no hop, and returns its name. */
const char *pv_cheat_draw_name(struct pv_cheat *cheat, struct pv_cheat_burst *burst);

/*
 * Copies the fields of @from_hop in each packet of @from over those of @to_hop in the same packet
 * of @to. If @name is not NULL, it copies only that field.
 */
void pv_cheat_splice(const struct pv_cheat *cheat, struct pv_cheat_burst *to, int to_hop,
		     struct pv_cheat_burst *from, int from_hop, const char *name);

/* Changes each payload, and its DataHash if @rehash. A second call changes the payloads back. */
void pv_cheat_switch_payloads(const struct pv_cheat *cheat, struct pv_cheat_burst *burst,
			      bool rehash);

/* Copies each payload of @from over that of the same packet of @to, and leaves the headers. */
void pv_cheat_copy_payloads(struct pv_cheat_burst *to, const struct pv_cheat_burst *from);

/* Gives each packet of @burst another stamp. */
void pv_cheat_restamp(const struct pv_cheat *cheat, struct pv_cheat_burst *burst);

/* Makes one random edit to @burst: to a bit, a field, or the order or number of its packets. */
void pv_cheat_edit_at_random(struct pv_cheat *cheat, struct pv_cheat_burst *burst);

/* Returns a random burst of those seen earlier. There is always one once an attack has begun. */
struct pv_cheat_burst *pv_cheat_recall(struct pv_cheat *cheat);

/* Does to @n @packets what node @hop would do, as far as the known grants allow. */
void pv_cheat_impersonate_each(struct pv_cheat *cheat, unsigned int hop,
			       struct pv_cheat_packet *packets, unsigned int n);

static inline void pv_cheat_impersonate(struct pv_cheat *cheat, unsigned int hop,
					struct pv_cheat_burst *burst)
{
	pv_cheat_impersonate_each(cheat, hop, burst->packet, burst->n);
}

/* Removes, at the cheating router @hop of epic-l4, the mask of the router that was skipped. */
void pv_cheat_unmask(struct pv_cheat *cheat, unsigned int hop, struct pv_cheat_burst *burst);

/* Adds node @hop to the Atomos proof of @packet without its key. Hop 0 starts a new proof. */
void pv_cheat_forge_atomos(const struct pv_cheat *cheat, unsigned int hop,
			   struct pv_cheat_packet *packet);
