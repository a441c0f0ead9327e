/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "apps/trafficgen/run/forgery.h"
#include "apps/trafficgen/run/sizes.h"

#define MAX_FIELDS (8 * (PV_MAX_HOPS + 2))

struct trial {
	const struct run_nodes *nodes;
	unsigned int hop;
	uint8_t *buffers;
	struct pv_packet packets[PV_BURST];
	/* The last byte of each field of the header. */
	struct field {
		size_t distance;
		bool own; /* it belongs to the device's hop */
	} fields[MAX_FIELDS];
	size_t n_fields;
};

/* Returns how many packets of a fresh group have reached the device. */
static unsigned int bring_group(struct trial *trial, struct run_passage *passage)
{
	const struct run_nodes *nodes = trial->nodes;
	const size_t headroom = nodes->session->header_len;

	*passage = (struct run_passage){ .end_hop = trial->hop,
					 .now_ns = pv_clock_ns(CLOCK_REALTIME),
					 .flush = true };
	for (size_t i = 0; i < nodes->group_size; i++)
		trial->packets[i] = (struct pv_packet){
			.data = trial->buffers + i * (headroom + RUN_MIN_PAYLOAD_LEN) + headroom,
			.buffer = trial,
			.len = RUN_MIN_PAYLOAD_LEN,
			.headroom = (uint16_t)headroom,
		};
	return run_nodes_carry(nodes, passage, trial->packets, nodes->group_size);
}

static void note_field(const struct pv_fields *fields, const char *name, enum pv_field_form form,
		       struct pv_span value)
{
	struct trial *trial = fields->context;

	(void)name;
	(void)value;
	if (form == PV_FIELD_BYTES && trial->n_fields < PV_COUNT(trial->fields))
		trial->fields[trial->n_fields++] =
			(struct field){ fields->left.len - RUN_MIN_PAYLOAD_LEN + 1,
					fields->hop == (int)trial->hop };
}

static void list_fields(struct trial *trial)
{
	const struct pv_protocol *protocol = trial->nodes->params.protocol;
	const struct pv_packet *packet = &trial->packets[0];
	struct run_passage passage;

	if (bring_group(trial, &passage) == 0)
		return;
	protocol->format.dissect(protocol,
				 &(struct pv_fields){
					 .common = (const struct pv_header *)packet->data,
					 .left = { packet->data + sizeof(struct pv_header),
						   packet->len - sizeof(struct pv_header) },
					 .hop = PV_NO_HOP,
					 .show = note_field,
					 .context = trial,
				 });
}

/* How well a change in @field would do: 0 if the device lets it pass. */
static int rate_field(struct trial *trial, const struct field *field)
{
	struct run_passage passage;
	const unsigned int n = bring_group(trial, &passage);
	enum pv_verdict reason;

	for (unsigned int i = 0; i < n; i++)
		run_forge(&trial->packets[i], RUN_MIN_PAYLOAD_LEN, field->distance);
	passage.first_hop = passage.end_hop++;
	if (run_nodes_carry(trial->nodes, &passage, trial->packets, n) != 0)
		return 0;
	/*
	 * The hop's own proof is best. It fails for certain, where a changed input of a short MAC
	 * passes now and then, and it costs the device all of its work.
	 */
	reason = run_commonest_drop(passage.dropped);
	return 1 + 2 * field->own +
	       (reason == PV_DROP_BAD_PROOF || reason == PV_DROP_BAD_END_PROOF);
}

int run_forgery_find(const struct run_nodes *nodes, unsigned int hop, size_t *distance,
		     struct pv_error *error)
{
	struct trial trial = {
		.nodes = nodes,
		.hop = hop,
		.buffers = calloc(PV_BURST, nodes->session->header_len + RUN_MIN_PAYLOAD_LEN),
	};
	int best = 0;

	if (trial.buffers == NULL)
		return pv_fail_memory(error);
	list_fields(&trial);
	/* Among equals take the last, since proofs follow what they cover. */
	for (size_t i = trial.n_fields; i-- > 0;) {
		const int rating = rate_field(&trial, &trial.fields[i]);

		if (rating > best)
			*distance = trial.fields[i].distance;
		best = PV_MAX(best, rating);
	}
	free(trial.buffers);
	if (best == 0)
		return pv_fail(error, EINVAL, "--invalid: hop %u checks no proof; leave it out",
			       hop);
	return 0;
}
