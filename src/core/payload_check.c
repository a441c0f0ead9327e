/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Chooses the payloads that a router hashes, and compares them with their headers.
 *
 * The adaptive mode follows Kim et al., "Lightweight Source Authentication and Path Validation",
 * §8. Each link has a share of packets that are checked, a power of two. Two mismatches take it
 * from the least to all, and each long run of matches halves it again.
 */
#include "core/payload_check.h"
#include "util/memory.h"

#define LEAST_SHARE_SHIFT 6 /* one packet in 64 */
#define MISMATCH_STEP 3
#define MATCHES_TO_RELAX 4096

struct pv_payload_check {
	enum pv_payload_check_mode mode;
	uint64_t seed[2];
	size_t n_links;
	struct link_record {
		uint16_t suspicion; /* from 0 to LEAST_SHARE_SHIFT */
		uint16_t matches;
	} links[]; /* by interface */
};

int pv_binding_check(const struct pv_node *node, const struct pv_params *params,
		     struct pv_error *error)
{
	const uint8_t demanded =
		pv_options_flags(params->protocol, &node->state.options[params->protocol->id]);

	if (demanded & ~pv_params_flags(params) & PV_FLAG_FULL_BINDING)
		return pv_fail(
			error, EPERM,
			"options: it takes only paths with 'binding: full'; add that to the path's options");
	return 0;
}

struct pv_payload_check *pv_payload_check_new(const struct pv_node *node,
					      enum pv_payload_check_mode mode)
{
	size_t n_links = mode == PV_PAYLOAD_CHECK_ADAPTIVE ? node->state.n_interfaces : 0;
	struct pv_payload_check *check =
		pv_secret_new(sizeof(*check) + n_links * sizeof(check->links[0]));

	if (check != NULL) {
		check->mode = node->state.settings.has_service ? PV_PAYLOAD_CHECK_ALWAYS : mode;
		check->n_links = n_links;
		pv_random(check->seed, sizeof(check->seed));
	}
	return check;
}

uint32_t pv_payload_check_choose(const struct pv_payload_check *check, const struct pv_batch *batch)
{
	const uint32_t among = batch->live & ~batch->followers;
	uint32_t chosen = 0;

	if (check->mode != PV_PAYLOAD_CHECK_ADAPTIVE)
		return check->mode == PV_PAYLOAD_CHECK_ALWAYS ? among : 0;
	/* A secret and the packet decide the choice, so sending the packet again gains nothing. */
	PV_FOR_EACH_BIT(i, among) {
		uint16_t interface = batch->packet[i]->interface;
		uint64_t lot = pv_mix(batch->identity[i], check->seed) >> (64 - LEAST_SHARE_SHIFT);

		if (interface >= check->n_links || lot >> check->links[interface].suspicion == 0)
			chosen |= UINT32_C(1) << i;
	}
	return chosen;
}

void pv_hash_payloads(const struct pv_snapshot *snapshot, const struct pv_batch *batch,
		      uint32_t which, struct pv_digest *digests)
{
	struct pv_sha_message messages[PV_BURST];

	PV_FOR_EACH_BIT(i, which) {
		const struct pv_packet *packet = batch->packet[i];
		size_t len = pv_packet_payload_len(packet);

		messages[i] = (struct pv_sha_message){ .body = { packet->data + packet->len - len,
								 len } };
	}
	snapshot->sha->hash(messages, digests, which);
}

void pv_payload_check_learn(struct pv_payload_check *check, uint16_t interface, bool mismatch)
{
	struct link_record *link;

	if (interface >= check->n_links)
		return;
	link = &check->links[interface];
	if (mismatch) {
		link->suspicion =
			(uint16_t)PV_MIN(link->suspicion + MISMATCH_STEP, LEAST_SHARE_SHIFT);
		link->matches = 0;
	} else if (link->suspicion > 0 && ++link->matches == MATCHES_TO_RELAX) {
		link->suspicion--;
		link->matches = 0;
	}
}

void pv_payload_check_run(struct pv_payload_check *check, const struct pv_snapshot *snapshot,
			  struct pv_batch *batch, uint32_t which, size_t hash_offset,
			  size_t tail_offset)
{
	struct pv_digest digests[PV_BURST];

	if (which == 0)
		return;
	pv_hash_payloads(snapshot, batch, which, digests);
	PV_FOR_EACH_BIT(i, which) {
		const struct pv_packet *packet = batch->packet[i];
		bool mismatch = pv_tags_differ(packet->data + hash_offset, digests[i].bytes) != 0;

		if (((const struct pv_header *)packet->data)->flags & PV_FLAG_FULL_BINDING)
			mismatch |= pv_tags_differ(packet->data + tail_offset,
						   digests[i].bytes + PV_BLOCK_LEN) != 0;
		pv_payload_check_learn(check, packet->interface, mismatch);
		if (mismatch)
			pv_batch_decide(batch, i, PV_DROP_BAD_PAYLOAD);
	}
}
