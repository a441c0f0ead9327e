/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The protocol tables of EPIC, levels 0 to 4. Each hop checks a short MAC in its own field of the
 * header, and keeps no state for any source.
 *
 * The paper is Legner, Klenze, Wyss, Sprenger and Perrig, "EPIC: Every Packet Is Checked in the
 * Data Plane of a Path-Aware Internet". Sections and equations in this folder are that paper's.
 * docs/reference/epic.md has the formats and the departures.
 */
#include "protocols/epic/internal.h"
#include "util/memory.h"

static const struct pv_option options[] = {
	[EPIC_OPTION_MODE] = {
		.name = "mode",
		.meaning = "whether the receiver reports a packet that fails (soft) or only drops it",
		.scopes = PV_SCOPE_PATH,
		.words = (const char *const[]){ "soft", "hard", NULL },
	},
};

/* Implements format.header_len. The length depends on the level and the number of hops. */
static size_t header_len(const struct pv_params *params)
{
	return epic_header_len(params->protocol->variant, params->hops);
}

/* Implements format.receipt_len. A receipt returns the proof V_i of every hop. */
static size_t receipt_len(const struct pv_params *params)
{
	return params->hops * EPIC_PROOF_LEN;
}

/* Implements instance.attach. Returns zeroed scratch space for a worker, or NULL. */
static void *attach(const struct pv_node *node, const struct pv_protocol *protocol,
		    unsigned int worker)
{
	(void)node;
	(void)protocol;
	(void)worker;
	return pv_secret_new(sizeof(struct epic_state));
}

/*
 * Implements packet.validate. Every node checks its own hop field. The receiver then also checks
 * the session, the path and, from L2 up, V_SD.
 */
static void validate(struct pv_worker *worker, struct pv_batch *batch)
{
	pv_epic_check_hop(worker, batch);
	if (batch->at_end)
		pv_epic_check_end(worker, batch);
	else if (worker->snapshot->settings.transit)
		pv_epic_refuse_last_hops(batch);
}

#define LEVEL(level)                                                                            \
	.name = "epic-l" #level, .id = 1 + (level), .variant = (level), .stamped = (level) > 0, \
	.format.header_len = header_len, .format.dissect = pv_epic_dissect,                     \
	.format.read_packet_id = pv_epic_read_packet_id, .format.leg_id = pv_epic_leg_id,       \
	.setup.grant = pv_epic_grant, .setup.open = pv_epic_open, .instance.attach = attach,    \
	.instance.detach = pv_secret_free, .packet.originate = pv_epic_originate,               \
	.packet.validate = validate, .packet.update = pv_epic_update,                           \
	.packet.accept = pv_epic_accept

#define UNCONFIRMED .kinds = PV_KIND_BIT(PV_KIND_DATA)

#define CONFIRMED                                                                              \
	.kinds = PV_KIND_BIT(PV_KIND_DATA) | PV_KIND_BIT(PV_KIND_CONFIRMATION),                \
	.options = options, .n_options = PV_COUNT(options), .format.receipt_len = receipt_len, \
	.packet.feedback = pv_epic_feedback

const struct pv_protocol pv_epic_l0 = {
	LEVEL(0),
	.misses_skips = true,
	.payload_unprotected = true,
	UNCONFIRMED,
	.summary = "routers check that they authorized the path",
};

const struct pv_protocol pv_epic_l1 = {
	LEVEL(1),
	.misses_skips = true,
	.payload_unprotected = true,
	UNCONFIRMED,
	.summary = "as L0, with proofs that are good for one packet",
};

const struct pv_protocol pv_epic_l2 = {
	LEVEL(2),
	.misses_skips = true,
	UNCONFIRMED,
	.summary = "as L1; routers authenticate the source, the destination the payload",
};

const struct pv_protocol pv_epic_l3 = {
	LEVEL(3),
	CONFIRMED,
	.summary = "as L2; both ends learn that every router saw the packet",
};

const struct pv_protocol pv_epic_l4 = {
	LEVEL(4),
	CONFIRMED,
	.summary = "as L3; the next router catches a skip or swap by someone without keys",
};
