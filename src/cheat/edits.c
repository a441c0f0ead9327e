/* SPDX-License-Identifier: BSD-3-Clause */
/* Edits to data packets that need no key. The protocol's dissect operation locates the fields. */
#include "cheat/internal.h"

#define MAX_FIELDS (8 * (PV_MAX_HOPS + 1))

struct layout {
	unsigned int n;
	struct pv_cheat_field field[MAX_FIELDS];
};

/* Records one field in the layout. This is the callback of the protocol's dissect operation. */
static void note_field(const struct pv_fields *fields, const char *name, enum pv_field_form form,
		       struct pv_span value)
{
	struct layout *layout = fields->context;

	(void)form;
	if (layout->n < MAX_FIELDS)
		layout->field[layout->n++] =
			(struct pv_cheat_field){ name, fields->hop, (uint8_t *)value.data,
						 value.len };
}

/* Lists the fields of @packet in @layout. A packet with an impossible hop count has none. */
static void lay_out(const struct pv_cheat *cheat, struct pv_cheat_packet *packet,
		    struct layout *layout)
{
	const struct pv_header *header = (const struct pv_header *)packet->bytes;
	struct pv_fields fields = {
		.common = header,
		.left = { packet->bytes + sizeof(*header), packet->len - sizeof(*header) },
		.hop = PV_NO_HOP,
		.show = note_field,
		.context = layout,
	};

	layout->n = 0;
	if (header->hops - 1U < PV_MAX_HOPS)
		cheat->params.protocol->format.dissect(cheat->params.protocol, &fields);
}

struct pv_cheat_field pv_cheat_find(const struct pv_cheat *cheat, struct pv_cheat_packet *packet,
				    const char *name, int hop)
{
	struct layout layout;

	lay_out(cheat, packet, &layout);
	for (unsigned int i = 0; i < layout.n; i++)
		if (layout.field[i].hop == hop && strcmp(layout.field[i].name, name) == 0)
			return layout.field[i];
	return (struct pv_cheat_field){ name, hop, packet->bytes, 0 };
}

/* Draws a field of the first packet. If @common, it draws only fields that belong to no hop. */
static struct pv_cheat_field draw_field(struct pv_cheat *cheat, struct pv_cheat_burst *burst,
					bool common)
{
	struct layout layout;
	unsigned int count = 0;

	lay_out(cheat, &burst->packet[0], &layout);
	for (unsigned int i = 0; i < layout.n; i++)
		if (!common || layout.field[i].hop == PV_NO_HOP)
			layout.field[count++] = layout.field[i];
	return count != 0 ? layout.field[pv_cheat_draw(cheat, count)]
			  : (struct pv_cheat_field){ "", PV_NO_HOP, burst->packet[0].bytes, 0 };
}

const char *pv_cheat_draw_name(struct pv_cheat *cheat, struct pv_cheat_burst *burst)
{
	return burst->n != 0 ? draw_field(cheat, burst, true).name : "";
}

void pv_cheat_splice(const struct pv_cheat *cheat, struct pv_cheat_burst *to, int to_hop,
		     struct pv_cheat_burst *from, int from_hop, const char *name)
{
	for (unsigned int i = 0; i < PV_MIN(to->n, from->n); i++) {
		struct layout layout;

		lay_out(cheat, &from->packet[i], &layout);
		for (const struct pv_cheat_field *field = layout.field;
		     field < layout.field + layout.n; field++) {
			struct pv_cheat_field place;

			if (field->hop != from_hop ||
			    (name != NULL && strcmp(field->name, name) != 0))
				continue;
			place = pv_cheat_find(cheat, &to->packet[i], field->name, to_hop);
			memmove(place.bytes, field->bytes, PV_MIN(place.len, field->len));
		}
		to->packet[i].origins |= from->packet[i].origins;
	}
}

void pv_cheat_switch_payloads(const struct pv_cheat *cheat, struct pv_cheat_burst *burst,
			      bool rehash)
{
	PV_FOR_EACH_PACKET(packet, burst) {
		const struct pv_cheat_field field =
			pv_cheat_find(cheat, packet, "data_hash", PV_NO_HOP);
		struct pv_digest digest;

		packet->bytes[packet->len - 1] ^= 0xff;
		digest = pv_sha_one(pv_cheat_payload(packet));
		if (rehash)
			memcpy(field.bytes, digest.bytes, PV_MIN(field.len, sizeof(digest)));
	}
}

void pv_cheat_copy_payloads(struct pv_cheat_burst *to, const struct pv_cheat_burst *from)
{
	for (unsigned int i = 0; i < PV_MIN(to->n, from->n); i++) {
		const struct pv_span place = pv_cheat_payload(&to->packet[i]);
		const struct pv_span payload = pv_cheat_payload(&from->packet[i]);

		memcpy((uint8_t *)place.data, payload.data, PV_MIN(place.len, payload.len));
	}
}

/* The new stamps are a few microseconds off, so that the source has issued none of them. */
void pv_cheat_restamp(const struct pv_cheat *cheat, struct pv_cheat_burst *burst)
{
	for (unsigned int i = 0; i < burst->n; i++) {
		const struct pv_cheat_field stamp =
			pv_cheat_find(cheat, &burst->packet[i], "stamp", PV_NO_HOP);

		if (stamp.len != 0)
			pv_put64((pv_be64 *)stamp.bytes,
				 pv_get64((const pv_be64 *)stamp.bytes) + 12345);
	}
}

struct pv_cheat_burst *pv_cheat_recall(struct pv_cheat *cheat)
{
	return &cheat->memory->bursts[pv_cheat_draw(
		cheat, PV_MIN(cheat->memory->n_bursts, PV_CHEAT_MEMORY))];
}

void pv_cheat_edit_at_random(struct pv_cheat *cheat, struct pv_cheat_burst *burst)
{
	struct pv_cheat_packet *packet = &burst->packet[pv_cheat_draw(cheat, burst->n)];
	const int other_hop = 1 + (int)pv_cheat_draw(cheat, cheat->params.hops);
	struct pv_cheat_field field;

	if (burst->n == 0)
		return;
	field = draw_field(cheat, burst, false);
	switch (pv_cheat_draw(cheat, 8)) {
	case 0:
		packet->bytes[pv_cheat_draw(cheat, packet->len)] ^= 1U << pv_cheat_draw(cheat, 8);
		break;
	case 1:
		memset(field.bytes, 0, field.len);
		break;
	case 2:
		pv_cheat_splice(cheat, burst, other_hop, burst, field.hop, field.name);
		break;
	case 3:
		pv_cheat_splice(cheat, burst, field.hop, pv_cheat_recall(cheat), field.hop,
				field.name);
		break;
	case 4:
		pv_cheat_splice(cheat, burst, other_hop, pv_cheat_recall(cheat), other_hop, NULL);
		break;
	case 5:
		PV_SWAP(*packet, burst->packet[0]);
		break;
	case 6:
		memmove(&burst->packet[0], packet, sizeof(*packet));
		break;
	default:
		/* An incomplete group makes a router of symphony-pr form new groups. */
		memmove(packet, &burst->packet[--burst->n], sizeof(*packet));
	}
}
