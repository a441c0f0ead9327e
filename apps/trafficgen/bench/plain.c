/* SPDX-License-Identifier: BSD-3-Clause */
/* Implements the no-validation baseline: a protocol with only the common header and no proofs. */
#include "apps/trafficgen/bench/plain.h"
#include "lab/lab.h"
#include "util/memory.h"

/* Implements format.header_len. The header is only the common one. */
static size_t header_len(const struct pv_params *params)
{
	(void)params;
	return sizeof(struct pv_header);
}

/* Implements setup.grant. It grants nothing, and always succeeds. */
static int grant(const struct pv_grantor *grantor, const struct pv_leg *leg, unsigned int hop,
		 const struct pv_grant_part *downstream, struct pv_grant *own,
		 struct pv_error *error)
{
	(void)grantor, (void)leg, (void)hop, (void)downstream, (void)own, (void)error;
	return 0;
}

/*
 * Implements setup.open. Allocates one byte: a leg needs no state here, but NULL would mean a
 * failure.
 */
static int open_leg(const struct pv_node *node, const struct pv_leg *leg, unsigned int hop,
		    const struct pv_grant *grants, void **state, struct pv_leg_key *key)
{
	(void)node, (void)leg, (void)hop, (void)grants, (void)key;
	*state = pv_secret_new(1);
	return *state != NULL ? 0 : -ENOMEM;
}

/* Implements instance.attach. Allocates one unused byte, since NULL would mean a failure. */
static void *attach(const struct pv_node *node, const struct pv_protocol *protocol,
		    unsigned int worker)
{
	(void)node, (void)protocol, (void)worker;
	return pv_secret_new(1);
}

/* Implements packet.originate. Pushes the common header onto each live packet. */
static void originate(struct pv_worker *worker, struct pv_batch *batch)
{
	(void)worker;
	PV_FOR_EACH_BIT(i, batch->live)
		pv_batch_push_header(batch, i);
}

/* Implements packet.validate. Drops only the packets that are shorter than they claim. */
static void validate(struct pv_worker *worker, struct pv_batch *batch)
{
	(void)worker;
	PV_FOR_EACH_BIT(i, batch->live) {
		if (!pv_packet_fit(batch->packet[i], sizeof(struct pv_header)))
			pv_batch_decide(batch, i, PV_DROP_TRUNCATED);
	}
}

/* Implements packet.update. Advances each live packet's hop index, and forwards it east. */
static void update(struct pv_worker *worker, struct pv_batch *batch)
{
	(void)worker;
	PV_FOR_EACH_BIT(i, batch->live) {
		struct pv_packet *packet = batch->packet[i];

		((struct pv_header *)packet->data)->hop++;
		packet->interface = PV_LAB_EAST;
		packet->verdict = PV_FORWARD;
	}
}

/* Implements packet.accept. Takes the common header off each live packet, and delivers it. */
static void strip(struct pv_worker *worker, struct pv_batch *batch)
{
	(void)worker;
	PV_FOR_EACH_BIT(i, batch->live) {
		pv_packet_pull(batch->packet[i], sizeof(struct pv_header));
		batch->packet[i]->verdict = PV_DELIVER;
	}
}

const struct pv_protocol bench_plain = {
	.name = "no-validation",
	.id = PV_PROTOCOL_IDS - 1,
	.kinds = PV_KIND_BIT(PV_KIND_DATA),
	.routers_verify_nothing = true,
	.format.header_len = header_len,
	.setup.grant = grant,
	.setup.open = open_leg,
	.instance.attach = attach,
	.instance.detach = pv_secret_free,
	.packet.originate = originate,
	.packet.validate = validate,
	.packet.update = update,
	.packet.accept = strip,
};
