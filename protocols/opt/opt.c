/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The protocol tables, options and worker state of the OPT family. The sender writes a tag for each
 * node, and each router folds its key into a field that the later nodes check.
 *
 * The paper is Kim, Basescu, Jia, Lee, Hu and Perrig, "Lightweight Source Authentication and Path
 * Validation". Sections and equations in this folder are that paper's. docs/reference/opt.md has
 * the formats and the departures.
 */
#include "protocols/opt/internal.h"
#include "util/memory.h"

/* opt has only the first of these options, and opt-origin has both. */
static const struct pv_option options[] = {
	[OPT_OPTION_PAYLOAD_CHECK] = PV_PAYLOAD_CHECK_OPTION,
	[OPT_OPTION_OV_BYTES] = {
		.name = "ov_bytes",
		.meaning = "the length of the routers' OVs, and the shortest that a router takes",
		.scopes = PV_SCOPE_PATH | PV_SCOPE_NODE,
		.min = OPT_MIN_OV_LEN,
		.max = OPT_FIELD_LEN,
		.preset = OPT_FIELD_LEN,
	},
};

static const struct pv_option ext_options[] = {
	[OPT_OPTION_PAYLOAD_CHECK] = PV_PAYLOAD_CHECK_OPTION,
	[OPT_OPTION_BINDING] = PV_BINDING_OPTION,
};

/* Implements format.header_len, for the layout and tag length that the path's options give. */
static size_t header_len(const struct pv_params *params)
{
	return opt_header_len(opt_form(params->protocol->variant, pv_params_flags(params)),
			      opt_configured_tag_len(params->protocol, &params->options),
			      params->hops);
}

/* Implements format.receipt_len. A receipt returns one PVF, however long the path is. */
static size_t receipt_len(const struct pv_params *params)
{
	(void)params;
	return OPT_FIELD_LEN;
}

/* Implements instance.detach. Wipes and frees a worker's state and its payload check. */
static void detach(void *attached)
{
	struct opt_state *state = attached;

	pv_secret_free(state->payload_check);
	pv_secret_free(state);
}

/* Implements instance.attach. Returns a worker's scratch space and payload check, or NULL. */
static void *attach(const struct pv_node *node, const struct pv_protocol *protocol,
		    unsigned int worker)
{
	struct opt_state *state = pv_secret_new(sizeof(*state));

	(void)worker;
	if (state == NULL)
		return NULL;
	state->payload_check = pv_payload_check_new(
		node, pv_snapshot_option(&node->state, protocol, OPT_OPTION_PAYLOAD_CHECK));
	if (state->payload_check != NULL)
		return state;
	detach(state);
	return NULL;
}

/* Implements packet.validate. Runs the receiver's checks at an end, and else a router's. */
static void validate(struct pv_worker *worker, struct pv_batch *batch)
{
	if (batch->at_end)
		pv_opt_check_at_end(worker, batch);
	else
		pv_opt_check_at_router(worker, batch);
}

#define VARIANT(which, text)                                                                   \
	.name = (text), .id = 6 + (which), .variant = (which), .stamped = true,                \
	.format.header_len = header_len, .format.dissect = pv_opt_dissect,                     \
	.format.read_packet_id = pv_opt_read_packet_id, .format.leg_id = pv_leg_id_by_session, \
	.setup.grant = pv_opt_grant, .setup.open = pv_opt_open, .instance.attach = attach,     \
	.instance.detach = detach, .packet.originate = pv_opt_originate,                       \
	.packet.validate = validate, .packet.update = pv_opt_update,                           \
	.packet.accept = pv_opt_accept

#define UNCONFIRMED .kinds = PV_KIND_BIT(PV_KIND_DATA)

#define CONFIRMED                                                               \
	.kinds = PV_KIND_BIT(PV_KIND_DATA) | PV_KIND_BIT(PV_KIND_CONFIRMATION), \
	.format.receipt_len = receipt_len, .packet.feedback = pv_opt_feedback

const struct pv_protocol pv_opt = {
	VARIANT(OPT_FULL, "opt"),
	CONFIRMED,
	.summary = "every node checks the source and the routers before it, in order",
	.binds_payload = true,
	.options = options,
	.n_options = 1,
};

const struct pv_protocol pv_opt_ext = {
	VARIANT(OPT_EXT, "opt-ext"),
	CONFIRMED,
	.summary = "as opt, and the source cannot help to skip a router",
	.flags = PV_FLAG_FULL_BINDING,
	.binds_payload = true,
	.options = ext_options,
	.n_options = PV_COUNT(ext_options),
};

const struct pv_protocol pv_opt_origin = {
	VARIANT(OPT_ORIGIN, "opt-origin"),
	.misses_skips = true,
	UNCONFIRMED,
	.summary = "every node checks the source, and none the path",
	.options = options,
	.n_options = PV_COUNT(options),
};

const struct pv_protocol pv_opt_trace = {
	VARIANT(OPT_TRACE, "opt-trace"),
	CONFIRMED,
	.summary = "routers only leave their mark; the ends check the path",
	.routers_verify_nothing = true,
};

const struct pv_protocol pv_opt_retro = {
	VARIANT(OPT_RETRO, "opt-retro"),
	UNCONFIRMED,
	.summary = "as opt-trace, but routers hear of the session only at a later audit",
	.routers_verify_nothing = true,
	.misses_skips = true,
	.retroactive = true,
	.setup.audit = pv_opt_audit,
};
