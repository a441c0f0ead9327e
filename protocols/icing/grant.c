/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * ICING's session set-up. Each node grants a proof of consent (§3.1), and the two ends keep the
 * path and the sender's keys as the state of a leg.
 */
#include "protocols/icing/internal.h"
#include "util/memory.h"

/*
 * Writes the path as packets carry it, and its @hash. The sender's tag is the session's number,
 * which tells apart its sessions over the same route.
 */
static void write_path(struct icing_node *path, struct pv_digest *hash, const struct pv_leg *leg)
{
	for (size_t i = 0; i <= leg->params->hops; i++) {
		path[i].id = pv_icing_id_of(leg->hop[i].key);
		pv_put32(&path[i].tag, i == 0 ? leg->params->number : pv_hop_tag(&leg->hop[i]));
	}
	crypto_hash_sha256(hash->bytes, (const uint8_t *)path, icing_path_len(leg->params->hops));
}

/* Returns a leg's identifier: the start of the sender's ID, and a fold of the whole @path. */
static struct pv_leg_id id_of_path(const struct icing_node *path, size_t hops)
{
	struct pv_leg_id id = { { pv_load(&path[0].id, 8), 0 } };

	for (size_t i = 0; i <= hops; i++)
		id.words[1] = pv_leg_id_fold(pv_leg_id_fold(id.words[1], pv_load(&path[i].id, 8)),
					     pv_get32(&path[i].tag));
	return id;
}

struct pv_leg_id pv_icing_leg_id(const struct pv_leg *leg)
{
	struct icing_node path[PV_MAX_HOPS + 1];
	struct pv_digest hash;

	write_path(path, &hash, leg);
	return id_of_path(path, leg->params->hops);
}

bool pv_icing_read_packet_id(const struct pv_protocol *protocol, struct pv_span packet,
			     struct pv_packet_id *id)
{
	const struct icing_front *front = (const struct icing_front *)packet.data;

	(void)protocol;
	if (front->common.kind == PV_KIND_ERROR ||
	    packet.len < icing_header_len(false, front->common.hops))
		return false;
	id->leg = id_of_path(icing_path_of((uint8_t *)packet.data), front->common.hops);
	id->stamp = pv_get64(&front->stamp);
	return true;
}

int pv_icing_grant(const struct pv_grantor *grantor, const struct pv_leg *leg, unsigned int hop,
		   const struct pv_grant_part *downstream, struct pv_grant *grant,
		   struct pv_error *error)
{
	const struct pv_timing *timing = &leg->params->timing;
	const struct pv_tag_prefix tag = { pv_hop_tag(&leg->hop[hop]), PV_TAG_BITS };
	uint64_t expire = pv_time_before(grantor->until_ns, leg->epoch * timing->epoch_ns) /
			  pv_icing_expire_unit_ns(timing);
	struct {
		struct pv_block lead;
		struct pv_digest path_hash;
	} input;
	struct icing_node path[PV_MAX_HOPS + 1];
	struct pv_block key;
	pv_be16 field;

	(void)downstream;
	if (hop == 0)
		return 0;
	if (grantor->node == NULL && !pv_tag_prefix_covers(grantor->delegation->prefix, tag))
		return pv_fail(
			error, EPERM,
			"the tag 0x%08x is outside the delegated 0x%08x/%u; give the path one "
			"from there under 'tags'",
			tag.tag, grantor->delegation->prefix.tag, grantor->delegation->prefix.len);
	pv_put16(&field, (uint16_t)PV_MIN(expire, UINT16_MAX));
	pv_block_set(&input.lead, icing_consent_lead(ICING_PROTOCOL_ID, &field));
	write_path(path, &input.path_hash, leg);
	pv_icing_delegate(grantor, leg->epoch, tag, &key);
	key = pv_aes_mac_one(grantor->aes, &key, &input, sizeof(input));

	pv_grant_add(grant, PV_FOR_ALL, &field, sizeof(field));
	pv_grant_add(grant, PV_FOR_SENDER, &key, sizeof(key));
	sodium_memzero(&key, sizeof(key));
	return 0;
}

/*
 * Builds the key under which an end finds a leg: the session's number, whether this end is the
 * @sender, the receiver's block of tags, and the start of the other end's ID. Two nodes may each
 * have a path of one name to the other. The block, which stands for the source, then tells the
 * one's forward leg from the other's reverse leg.
 */
static struct pv_leg_key key_of(const struct icing_node *path, size_t hops, bool sender)
{
	struct pv_leg_key key = { { [4] = sender } };

	memcpy(key.bytes, &path[0].tag, sizeof(path[0].tag));
	memcpy(key.bytes + 5, &path[hops].tag, 2);
	memcpy(key.bytes + 7, &path[sender ? hops : 0].id, sizeof(key) - 7);
	return key;
}

int pv_icing_open(const struct pv_node *node, const struct pv_leg *leg, unsigned int hop,
		  const struct pv_grant *grants, void **state, struct pv_leg_key *key)
{
	const size_t hops = leg->params->hops;
	struct icing_leg *out =
		pv_secret_new(sizeof(*out) + hops * sizeof(out->hop[0]) + icing_path_len(hops));

	*state = out;
	if (out == NULL)
		return -ENOMEM;
	out->hops = hops;
	write_path((struct icing_node *)(out->hop + hops), &out->path_hash, leg);
	*key = key_of(icing_leg_path(out), hops, hop == 0);
	for (size_t i = 1; hop == 0 && i <= hops; i++) {
		const struct pv_grant_part *part = grants[i].part;
		struct icing_leg_hop *to = &out->hop[i - 1];

		if (part[PV_FOR_ALL].len != sizeof(to->expire) ||
		    part[PV_FOR_SENDER].len != sizeof(to->consent))
			return -EINVAL;
		memcpy(&to->expire, part[PV_FOR_ALL].bytes, sizeof(to->expire));
		memcpy(&to->consent, part[PV_FOR_SENDER].bytes, sizeof(to->consent));
		to->pop_key = pv_icing_pop_key(&node->identity, leg->hop[i].key);
	}
	return 0;
}

bool pv_icing_find_leg(const struct pv_snapshot *snapshot, struct pv_batch *batch, size_t i,
		       bool sender)
{
	uint8_t *packet = batch->packet[i]->data;
	const struct icing_node *path = icing_path_of(packet);
	size_t hops = ((const struct pv_header *)packet)->hops;
	struct pv_leg_key key = key_of(path, hops, sender);

	return pv_session_table_find(&snapshot->inbound, &key, batch, i) &&
	       batch->packet[i]->session->hops == hops &&
	       memcmp(path, icing_leg_path(batch->leg[i]), icing_path_len(hops)) == 0;
}
