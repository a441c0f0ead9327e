/* SPDX-License-Identifier: BSD-3-Clause */
/* The state and functions that EPIC's files share. A protocol's variant is its level. */
#pragma once

#include "core/worker.h"
#include "protocols/epic/wire.h"

/* The purposes of a node's epoch keys. The paper uses K_i for both. */
enum {
	EPIC_KEY_HOP,
	EPIC_KEY_DRKEY,
};

enum {
	EPIC_OPTION_MODE,
};

enum {
	EPIC_MODE_SOFT,
	EPIC_MODE_HARD,
};

/* What the sender keeps for a leg. The path with its hop fields follows hop[]. */
struct epic_outbound {
	struct pv_block end_key; /* K_SD */
	struct epic_outbound_hop {
		struct pv_block key;	/* L1: σ_i. L2 up: K_i^S. */
		struct pv_block prefix; /* C_i's CBC-MAC before the packet block */
	} hop[];
};

/* Returns the size of a struct epic_outbound, including the path behind it. */
PV_INLINE size_t epic_outbound_len(unsigned int level, size_t hops)
{
	return sizeof(struct epic_outbound) + hops * sizeof(struct epic_outbound_hop) +
	       epic_path_len(level, hops);
}

/* What the receiver keeps for a leg. */
struct epic_inbound {
	struct pv_block end_key;
	uint64_t hop[]; /* each hop's struct epic_hop_info, in the form of pv_load() */
};

/* The input of V_SD, up to the payload. It is as long as the header. */
struct epic_end_input {
	struct pv_block lengths;
	struct pv_block packet;
	uint8_t path[EPIC_MAX_HEADER_LEN - sizeof(struct epic_front)];
};

/* A worker's scratch space. */
struct epic_state {
	/* validate() fills these, by index in the batch, for update() or accept(). */
	PV_COLUMN(sigma, PV_BURST);
	PV_COLUMN(key, PV_BURST);
	PV_COLUMN(host_input, PV_BURST);
	PV_COLUMN(source_block, PV_BURST);
	PV_COLUMN(packet_block, PV_BURST);
	PV_COLUMN(c, PV_BURST);
	struct epic_hop *hop[PV_BURST];
	uint32_t failed; /* the packets whose V_SD alone was wrong */

	/* The ends use these to compute V_SD. */
	struct epic_end_input end_input[PV_BURST];
	PV_COLUMN(end_proof, PV_BURST);
	struct pv_aes_keys end_keys;

	/* originate() has a lane here for every hop of every packet. */
	PV_COLUMN(all_keys, PV_BURST *PV_MAX_HOPS);
	PV_COLUMN(all_c, PV_BURST *PV_MAX_HOPS);
};

/* Implements format.dissect. */
void pv_epic_dissect(const struct pv_protocol *protocol, struct pv_fields *fields);

/* Implements format.read_packet_id. */
bool pv_epic_read_packet_id(const struct pv_protocol *protocol, struct pv_span packet,
			    struct pv_packet_id *id);

/* Implements format.leg_id. */
struct pv_leg_id pv_epic_leg_id(const struct pv_leg *leg);

/* Grants the node's hop field, chained to @downstream, and its keys. Implements setup.grant. */
int pv_epic_grant(const struct pv_grantor *grantor, const struct pv_leg *leg, unsigned int hop,
		  const struct pv_grant_part *downstream, struct pv_grant *grant,
		  struct pv_error *error);

/* Builds the sender's or the receiver's state for a leg. Implements setup.open. */
int pv_epic_open(const struct pv_node *node, const struct pv_leg *leg, unsigned int hop,
		 const struct pv_grant *grants, void **state, struct pv_leg_key *key);

/*
 * Writes the header of each packet at the sender. From L3 up, it stores the expected proofs.
 * Implements packet.originate.
 */
void pv_epic_originate(struct pv_worker *worker, struct pv_batch *batch);

/*
 * Compares confirmed proofs with the stored ones, hop by hop: Algorithm 1, lines 13 to 23.
 * Implements packet.feedback.
 */
void pv_epic_feedback(struct pv_worker *worker, struct pv_batch *batch);

/* Checks this node's hop field in each packet: Algorithm 2, lines 2 to 15. */
void pv_epic_check_hop(struct pv_worker *worker, struct pv_batch *batch);

/*
 * At a router that is also a gateway: drops the packets whose hop field it granted as a receiver.
 * Such a field has no egress, but is valid in the middle of a path if the next segment is zero.
 */
void pv_epic_refuse_last_hops(struct pv_batch *batch);

/*
 * Forwards the live packets at a router. From L3 up, it marks each one's hop field first.
 * Implements packet.update.
 */
void pv_epic_update(struct pv_worker *worker, struct pv_batch *batch);

/* Runs the receiver's further checks, of the session, the path and V_SD: Algorithm 3. */
void pv_epic_check_end(struct pv_worker *worker, struct pv_batch *batch);

/*
 * Delivers the live packets. From L3 up it queues receipts, in soft mode for a bad V_SD too.
 * Implements packet.accept.
 */
void pv_epic_accept(struct pv_worker *worker, struct pv_batch *batch);

/* Copies packet @i's header into its end_input, and returns the copy of the path. */
struct epic_path *pv_epic_end_input(struct pv_batch *batch, size_t i);

/* Computes V_SD of the live packets into end_proof, from their end_input, payloads and legs. */
void pv_epic_end_proofs(struct pv_worker *worker, struct pv_batch *batch);
