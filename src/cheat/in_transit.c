/* SPDX-License-Identifier: BSD-3-Clause */
/* Edits packets of any length where they lie, by way of a copy of their headers. */
#include "cheat/in_transit.h"
#include "cheat/internal.h"

/* Copies the header of @packet, and as much of its payload as fits. */
static void copy_in(struct pv_cheat_packet *copy, const struct pv_packet *packet)
{
	copy->len = PV_MIN(packet->len, sizeof(copy->bytes));
	memcpy(copy->bytes, packet->data, copy->len);
}

void pv_cheat_learn(struct pv_cheat *cheat, const struct pv_grants *grants, uint64_t epoch)
{
	memset(&cheat->known, 0, sizeof(cheat->known));
	cheat->epoch = epoch;
	for (unsigned int hop = 0; hop <= cheat->params.hops; hop++) {
		struct pv_grant_part *known = cheat->known.hop[hop].part;

		known[PV_FOR_ALL] = grants->hop[hop].part[PV_FOR_ALL];
		if (cheat->corrupt[0] != NULL)
			known[PV_FOR_SENDER] = grants->hop[hop].part[PV_FOR_SENDER];
	}
}

unsigned int pv_cheat_group_size(const struct pv_cheat *cheat, const struct pv_packet *packet)
{
	struct pv_cheat_packet copy;
	struct pv_cheat_field size;

	if (cheat->params.protocol->format.group_size == NULL)
		return 1;
	copy_in(&copy, packet);
	size = pv_cheat_find(cheat, &copy, "group_size", PV_NO_HOP);
	return size.len == 1 ? PV_MIN(PV_MAX(size.bytes[0], 1), PV_BURST) : 1;
}

void pv_cheat_alter(struct pv_cheat *cheat, unsigned int hop, struct pv_packet *packet)
{
	struct pv_cheat_packet copy;
	struct pv_cheat_field hash;
	struct pv_digest digest;

	packet->data[packet->len - 1] ^= 0xff;
	/*
	 * Elsewhere a new hash would only have the packet refused sooner, and nearer to the cheat.
	 */
	if (cheat->params.protocol->forgeable == NULL)
		return;
	copy_in(&copy, packet);
	hash = pv_cheat_find(cheat, &copy, "data_hash", PV_NO_HOP);
	digest = pv_sha_one(pv_packet_payload(packet));
	memcpy(hash.bytes, digest.bytes, PV_MIN(hash.len, sizeof(digest)));
	for (unsigned int earlier = 0; earlier <= hop; earlier++)
		pv_cheat_impersonate_each(cheat, earlier, &copy, 1);
	memcpy(packet->data, copy.bytes, copy.len);
}

void pv_cheat_go_around(struct pv_cheat *cheat, unsigned int to, struct pv_packet *const *packets,
			unsigned int n)
{
	struct pv_cheat_packet copies[PV_BURST];

	for (unsigned int i = 0; i < n; i++)
		copy_in(&copies[i], packets[i]);
	for (unsigned int hop = ((const struct pv_header *)packets[0]->data)->hop; hop < to; hop++)
		pv_cheat_impersonate_each(cheat, hop, copies, n);
	for (unsigned int i = 0; i < n; i++) {
		((struct pv_header *)copies[i].bytes)->hop = (uint8_t)to;
		memcpy(packets[i]->data, copies[i].bytes, copies[i].len);
	}
}
