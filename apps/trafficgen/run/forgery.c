/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the field to corrupt, by trying each field of the header on a local copy of the device. */
#include <stdlib.h>

#include "apps/trafficgen/run/forgery.h"
#include "lab/sizes.h"

#define MAX_FIELDS (8 * (PV_MAX_HOPS + 2))

struct field_search {
	const struct run_nodes *nodes;
	unsigned int hop;
	unsigned int group_size;
	uint8_t *buffers;
	struct pv_packet packets[PV_BURST];
	/* The last byte of each field of the header. */
	struct field {
		size_t distance;
		bool own; /* it belongs to the device's hop */
	} fields[MAX_FIELDS];
	size_t n_fields;
};

/* Carries a fresh group of packets up to the device's hop, and returns how many arrive. */
static unsigned int bring_group(struct field_search *search, struct run_traversal *traversal)
{
	const struct run_nodes *nodes = search->nodes;
	const size_t headroom = nodes->sessions[0]->header_len;

	*traversal = (struct run_traversal){ .end_hop = search->hop,
					     .now_ns = pv_clock_ns(CLOCK_REALTIME),
					     .flush = true };
	for (size_t i = 0; i < search->group_size; i++)
		search->packets[i] = (struct pv_packet){
			.data = search->buffers + i * (headroom + PV_SIZES_MIN_LEN) + headroom,
			.buffer = search,
			.len = PV_SIZES_MIN_LEN,
			.headroom = (uint16_t)headroom,
		};
	return run_nodes_carry(nodes, traversal, search->packets, search->group_size);
}

/* Records where a field of bytes ends. The protocol's dissector calls it for each field. */
static void note_field(const struct pv_fields *fields, const char *name, enum pv_field_form form,
		       struct pv_span value)
{
	struct field_search *search = fields->context;

	(void)name;
	(void)value;
	if (form == PV_FIELD_BYTES && search->n_fields < PV_COUNT(search->fields))
		search->fields[search->n_fields++] =
			(struct field){ fields->left.len - PV_SIZES_MIN_LEN + 1,
					fields->hop == (int)search->hop };
}

/* Fills search->fields by dissecting a packet as it reaches the device. */
static void list_fields(struct field_search *search)
{
	const struct pv_protocol *protocol = search->nodes->params.protocol;
	const struct pv_packet *packet = &search->packets[0];
	struct run_traversal traversal;

	if (bring_group(search, &traversal) == 0)
		return;
	protocol->format.dissect(protocol,
				 &(struct pv_fields){
					 .common = (const struct pv_header *)packet->data,
					 .left = { packet->data + sizeof(struct pv_header),
						   packet->len - sizeof(struct pv_header) },
					 .hop = PV_NO_HOP,
					 .show = note_field,
					 .context = search,
				 });
}

/*
 * Ranks @field as the one to corrupt: 0 if the device lets the change pass, else higher is better.
 */
static int rate_field(struct field_search *search, const struct field *field)
{
	struct run_traversal traversal;
	const unsigned int n = bring_group(search, &traversal);
	enum pv_verdict reason;

	for (unsigned int i = 0; i < n; i++)
		run_forge(&search->packets[i], PV_SIZES_MIN_LEN, field->distance);
	traversal.first_hop = traversal.end_hop++;
	if (run_nodes_carry(search->nodes, &traversal, search->packets, n) != 0)
		return 0;
	/*
	 * The hop's own proof is best. It fails for certain, where a changed input of a short MAC
	 * passes now and then, and it costs the device all of its work.
	 */
	reason = run_commonest_drop(traversal.dropped);
	return 1 + 2 * field->own +
	       (reason == PV_DROP_BAD_PROOF || reason == PV_DROP_BAD_END_PROOF);
}

int run_forgery_find(const struct run_nodes *nodes, unsigned int hop, unsigned int group_size,
		     size_t *distance, struct pv_error *error)
{
	struct field_search search = {
		.nodes = nodes,
		.hop = hop,
		.group_size = group_size,
		.buffers = calloc(PV_BURST, nodes->sessions[0]->header_len + PV_SIZES_MIN_LEN),
	};
	int best = 0;

	if (search.buffers == NULL)
		return pv_fail_memory(error);
	list_fields(&search);
	/* Among equals take the last, since proofs follow what they cover. */
	for (size_t i = search.n_fields; i-- > 0;) {
		const int rating = rate_field(&search, &search.fields[i]);

		if (rating > best)
			*distance = search.fields[i].distance;
		best = PV_MAX(best, rating);
	}
	free(search.buffers);
	if (best == 0)
		return pv_fail(error, EINVAL, "--invalid: hop %u checks no proof; leave it out",
			       hop);
	return 0;
}
