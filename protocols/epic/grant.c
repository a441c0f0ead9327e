/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * EPIC's session set-up. Each node grants its hop authenticator σ and its DRKeys (§3.1, §3.4), from
 * which the two ends build the state of a leg.
 */
#include "protocols/epic/internal.h"
#include "util/memory.h"

/* The PV_FOR_ALL part of a grant. Every packet will show these fields anyway. */
struct public_part {
	pv_be32 time_s;
	pv_be16 expiry;
	uint8_t segment[EPIC_PROOF_LEN]; /* epic_segment_len() bytes, then zeros */
};

/*
 * The PV_FOR_SENDER part of a grant. L0 has none of it, L1 only σ, and only the last hop gives
 * K_SD.
 */
struct secrets {
	struct pv_block sigma;
	struct pv_block host_key;
	struct pv_block end_key;
};

/* Returns how many bytes of struct secrets a hop grants at @level. @last marks the last hop. */
static size_t secrets_len(unsigned int level, bool last)
{
	return (level < 2 ? level : 2U + last) * sizeof(struct pv_block);
}

/*
 * Returns SRC and DEST for @leg. The source's host number is the session's number, and the other
 * end is host 0. That gives every session and direction its own K_SD.
 */
static struct epic_path addresses_of(const struct pv_leg *leg)
{
	struct epic_path path = { 0 };

	pv_put32(&path.src.node, leg->hop[0].node);
	pv_put32(&path.dest.node, leg->hop[leg->params->hops].node);
	pv_put32(leg->reverse ? &path.dest.host : &path.src.host, leg->params->number);
	return path;
}

/* Returns HI, the hop information that a hop field carries and σ authenticates. */
static struct epic_hop_info info_of(const struct pv_hop *hop, const struct public_part *public)
{
	struct epic_hop_info info = { .expiry = public->expiry };

	pv_put16(&info.ingress, hop->ingress);
	pv_put16(&info.egress, hop->egress);
	return info;
}

/*
 * Sets TS_path to the start of the epoch, and the expiry to the epoch's last use or the end of this
 * node's consent, whichever is earlier. The requester must choose neither. A segment identifier has
 * 16 bits, so whoever can vary σ's inputs soon finds two that collide, and can then splice paths.
 */
static void choose_times(struct public_part *public, const struct pv_leg *leg, uint64_t until_ns)
{
	const uint64_t unit_ns = EPIC_EXPIRY_UNIT_S * PV_NS_PER_S;
	const struct pv_timing *timing = &leg->params->timing;
	uint64_t time_s = leg->epoch * timing->epoch_ns / PV_NS_PER_S;
	uint64_t end_ns = PV_MIN(pv_epoch_last_use_ns(timing, leg->epoch) + unit_ns, until_ns);
	uint64_t expiry = pv_time_before(end_ns, time_s * PV_NS_PER_S) / unit_ns;

	pv_put32(&public->time_s, (uint32_t)time_s);
	pv_put16(&public->expiry, (uint16_t)PV_MIN(expiry, UINT16_MAX));
}

/* Starts a leg's identifier: SRC as it is, and DEST, into which the interfaces are folded. */
static struct pv_leg_id id_of_ends(const struct epic_path *path)
{
	return (struct pv_leg_id){ { pv_load(&path->src, 8),
				     pv_leg_id_fold(0, pv_load(&path->dest, 8)) } };
}

static void add_interfaces(struct pv_leg_id *id, const struct epic_hop_info *info)
{
	id->words[1] = pv_leg_id_fold(id->words[1], (uint32_t)pv_get16(&info->ingress) << 16 |
							    pv_get16(&info->egress));
}

struct pv_leg_id pv_epic_leg_id(const struct pv_leg *leg)
{
	const struct epic_path path = addresses_of(leg);
	struct pv_leg_id id = id_of_ends(&path);

	for (unsigned int i = 1; i <= leg->params->hops; i++) {
		const struct epic_hop_info info = info_of(&leg->hop[i], &(struct public_part){ 0 });

		add_interfaces(&id, &info);
	}
	return id;
}

bool pv_epic_read_packet_id(const struct pv_protocol *protocol, struct pv_span packet,
			    struct pv_packet_id *id)
{
	const struct epic_front *front = (const struct epic_front *)packet.data;
	const unsigned int level = protocol->variant;
	struct epic_path *path;

	if (packet.len < epic_header_len(level, front->common.hops))
		return false;
	path = epic_path_of((uint8_t *)packet.data, level);
	id->leg = id_of_ends(path);
	for (size_t i = 1; i <= front->common.hops; i++)
		add_interfaces(&id->leg, &epic_hop_of(path, level, i)->info);
	if (level >= 1)
		id->stamp = pv_get64(&front->stamp);
	return true;
}

/* Returns the AES encryption of the one block @input under @key. */
static struct pv_block prf(struct pv_aes *aes, const struct pv_block *key,
			   const struct pv_block *input)
{
	return pv_aes_mac_one(aes, key, input, sizeof(*input));
}

int pv_epic_grant(const struct pv_grantor *grantor, const struct pv_leg *leg, unsigned int hop,
		  const struct pv_grant_part *downstream, struct pv_grant *grant,
		  struct pv_error *error)
{
	const struct pv_protocol *protocol = leg->params->protocol;
	const struct pv_block *root = &grantor->node->identity.root;
	const struct epic_path path = addresses_of(leg);
	const bool last = hop == leg->params->hops;
	struct pv_aes *aes = grantor->aes;
	struct public_part public = { 0 }, next = { 0 };
	struct epic_hop_info info;
	struct secrets secrets;
	struct pv_block key, input;

	(void)error;
	if (hop == 0)
		return 0; /* A_0 has no hop field */
	if (!last)
		memcpy(&next, downstream->bytes, sizeof(next));
	choose_times(&public, leg, grantor->until_ns);
	info = info_of(&leg->hop[hop], &public);

	key = pv_epoch_key(aes, root, protocol->id, EPIC_KEY_HOP, leg->epoch);
	epic_hop_input(&input, protocol->id, &public.time_s, &info,
		       pv_load(next.segment, sizeof(next.segment)));
	secrets.sigma = prf(aes, &key, &input);
	memcpy(public.segment, &secrets.sigma, epic_segment_len(protocol->variant));

	key = pv_epoch_key(aes, root, protocol->id, EPIC_KEY_DRKEY, leg->epoch);
	epic_node_key_input(&input, &path.src);
	key = prf(aes, &key, &input);
	epic_host_key_input(&input, &path.src);
	secrets.host_key = prf(aes, &key, &input);
	epic_end_key_input(&input, &path);
	secrets.end_key = prf(aes, &key, &input);

	pv_grant_add(grant, PV_FOR_ALL, &public, sizeof(public));
	pv_grant_add(grant, PV_FOR_SENDER, &secrets, secrets_len(protocol->variant, last));
	if (last && protocol->variant >= 2)
		pv_grant_add(grant, PV_FOR_RECEIVER, &secrets.end_key, sizeof(secrets.end_key));
	sodium_memzero(&secrets, sizeof(secrets));
	sodium_memzero(&key, sizeof(key));
	return 0;
}

/* Returns the PV_FOR_ALL part of @grant, whose length the caller has checked. */
static const struct public_part *public_part_of(const struct pv_grant *grant)
{
	return (const struct public_part *)grant->part[PV_FOR_ALL].bytes;
}

/* Stores one hop's key, and precomputes the part of C_i that is the same for every packet. */
static void prepare_proof(struct pv_aes *aes, unsigned int level, const struct epic_path *path,
			  const struct secrets *secrets, struct epic_outbound_hop *out)
{
	struct pv_block prefix[2] = { [1] = secrets->sigma };

	epic_source_block(&prefix[0], level, &path->src);
	out->key = level == 1 ? secrets->sigma : secrets->host_key;
	out->prefix =
		pv_aes_mac_one(aes, &out->key, prefix, (level == 1 ? 1 : 2) * sizeof(*prefix));
	sodium_memzero(prefix, sizeof(prefix));
}

/* Builds the sender's struct epic_outbound. Returns 0, -EINVAL or -ENOMEM. */
static int open_outbound(struct pv_aes *aes, const struct pv_leg *leg,
			 const struct pv_grant *grants, void **state)
{
	unsigned int level = leg->params->protocol->variant, hops = leg->params->hops;
	struct secrets secrets = { 0 };
	struct epic_outbound *out;
	struct epic_path *path;

	for (unsigned int i = 1; i <= hops; i++)
		if (grants[i].part[PV_FOR_SENDER].len != secrets_len(level, i == hops))
			return -EINVAL;
	out = pv_secret_new(epic_outbound_len(level, hops));
	if (out == NULL)
		return -ENOMEM;
	path = (struct epic_path *)(out->hop + hops);
	*path = addresses_of(leg);
	path->time_s = public_part_of(&grants[hops])->time_s;

	for (unsigned int i = 1; i <= hops; i++) {
		const struct pv_grant_part *part = &grants[i].part[PV_FOR_SENDER];
		struct epic_hop *hop = epic_hop_of(path, level, i);

		hop->info = info_of(&leg->hop[i], public_part_of(&grants[i]));
		memcpy(hop->tags, public_part_of(&grants[i])->segment, epic_segment_len(level));
		memcpy(&secrets, part->bytes, part->len);
		if (level >= 1)
			prepare_proof(aes, level, path, &secrets, &out->hop[i - 1]);
	}
	out->end_key = secrets.end_key;
	sodium_memzero(&secrets, sizeof(secrets));
	*state = out;
	return 0;
}

/* Builds the receiver's struct epic_inbound, and its @key. Returns 0, -EINVAL or -ENOMEM. */
static int open_inbound(const struct pv_leg *leg, const struct pv_grant *grants, void **state,
			struct pv_leg_key *key)
{
	unsigned int level = leg->params->protocol->variant, hops = leg->params->hops;
	const struct pv_grant_part *part = &grants[hops].part[PV_FOR_RECEIVER];
	const struct epic_path path = addresses_of(leg);
	struct epic_inbound *in;

	if (part->len != (level >= 2 ? sizeof(in->end_key) : 0))
		return -EINVAL;
	in = pv_secret_new(sizeof(*in) + hops * sizeof(in->hop[0]));
	if (in == NULL)
		return -ENOMEM;
	memcpy(&in->end_key, part->bytes, part->len);
	for (unsigned int i = 1; i <= hops; i++) {
		const struct epic_hop_info info = info_of(&leg->hop[i], public_part_of(&grants[i]));

		in->hop[i - 1] = pv_load(&info, sizeof(info));
	}
	memcpy(key, &path, sizeof(*key)); /* SRC and DEST */
	*state = in;
	return 0;
}

int pv_epic_open(const struct pv_node *node, const struct pv_leg *leg, unsigned int hop,
		 const struct pv_grant *grants, void **state, struct pv_leg_key *key)
{
	for (unsigned int i = 1; i <= leg->params->hops; i++)
		if (grants[i].part[PV_FOR_ALL].len != sizeof(struct public_part))
			return -EINVAL;
	if (hop == 0)
		return open_outbound(node->aes, leg, grants, state);
	return open_inbound(leg, grants, state, key);
}
