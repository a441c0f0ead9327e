/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes and frees sessions, and opens their legs through the protocol. */
#include <stdlib.h>

#include "core/session.h"
#include "util/memory.h"

void pv_leg_init(struct pv_leg *leg, const struct pv_params *params, bool reverse, uint64_t epoch)
{
	leg->params = params;
	leg->epoch = epoch;
	leg->reverse = reverse;
	for (unsigned int i = 0; i <= params->hops; i++) {
		const struct pv_hop *hop = &params->hop[reverse ? params->hops - i : i];

		leg->hop[i] = *hop;
		if (reverse) {
			leg->hop[i].ingress = hop->egress;
			leg->hop[i].egress = hop->ingress;
		}
	}
}

int pv_params_check(const struct pv_params *params, struct pv_error *error)
{
	size_t header_len = params->protocol->format.header_len(params);

	if (header_len + PV_SESSION_MIN_MTU <= params->mtu)
		return 0;
	return pv_fail(
		error, EMSGSIZE,
		"%s over %u hops needs %zu bytes of header and at least %u for a packet, but "
		"the narrowest link leaves %u; raise its mtu by %zu or take fewer hops",
		params->protocol->name, params->hops, header_len, PV_SESSION_MIN_MTU, params->mtu,
		header_len + PV_SESSION_MIN_MTU - params->mtu);
}

struct pv_session *pv_session_new(const struct pv_node_settings *settings,
				  const struct pv_params *params, unsigned int hop,
				  struct pv_epoch_range epochs, struct pv_error *error)
{
	const struct pv_format_ops *format = &params->protocol->format;
	const struct pv_hop *source = &params->hop[0], *destination = &params->hop[params->hops];
	size_t header_len = format->header_len(params);
	struct pv_session *session;

	if (pv_params_check(params, error) < 0 ||
	    pv_settings_allow(settings, params->protocol, error) < 0)
		return NULL;
	session = aligned_alloc(alignof(struct pv_session), sizeof(*session));
	if (session == NULL)
		goto no_memory;
	*session = (struct pv_session){
		.protocol = params->protocol,
		.legs = calloc(epochs.count, sizeof(*session->legs)),
		.first_epoch = epochs.first,
		.n_epochs = epochs.count,
		.peer = hop == 0 ? destination->node : source->node,
		.source_id = source->node,
		.number = params->number,
		.egress = hop == 0 ? source->egress : destination->ingress,
		.mtu = (uint16_t)(params->mtu - header_len),
		.max_mtu = (uint16_t)(params->mtu - header_len),
		.header_len = (uint16_t)header_len,
		.receipt_len = format->receipt_len ? (uint16_t)format->receipt_len(params) : 0,
		.hops = (uint8_t)params->hops,
		.hop = (uint8_t)hop,
		.flags = pv_params_flags(params),
		.options = params->options,
		.retired_in = UINT64_MAX,
		.digest = pv_params_digest(params),
	};
	for (unsigned int i = 0; i <= params->hops; i++)
		session->nodes[i] = params->hop[i].node;
	if (session->legs != NULL)
		return session;
	free(session);
no_memory:
	(void)pv_fail_memory(error);
	return NULL;
}

static void close_leg(const struct pv_protocol *protocol, struct pv_session_leg *leg)
{
	if (leg->state != NULL && protocol->setup.close != NULL)
		protocol->setup.close(leg->state);
	pv_secret_free(leg->state);
	*leg = (struct pv_session_leg){ .state = NULL };
}

int pv_session_open_leg(const struct pv_node *node, struct pv_session *session,
			const struct pv_leg *leg, const struct pv_grant *grants,
			struct pv_error *error)
{
	struct pv_session_leg *own =
		&session->legs[leg->epoch - session->first_epoch][leg->reverse];
	const unsigned int hop = leg->reverse ? session->hops - session->hop : session->hop;
	const int ret =
		session->protocol->setup.open(node, leg, hop, grants, &own->state, &own->key);

	if (ret == 0)
		return 0;
	close_leg(session->protocol, own);
	return ret == -EINVAL ? pv_fail(error, EINVAL, "a grant is malformed")
			      : pv_fail_memory(error);
}

void pv_session_inherit(struct pv_session *session, struct pv_session *former)
{
	for (size_t i = 0; i < 2 * (size_t)former->n_epochs; i++) {
		const uint64_t at = former->first_epoch + i / 2 - session->first_epoch;
		struct pv_session_leg *leg = &former->legs[i / 2][i % 2];

		if (at < session->n_epochs && session->legs[at][i % 2].state == NULL) {
			session->legs[at][i % 2] = *leg;
			leg->passed_on = true;
		}
	}
}

struct pv_session *pv_session_with_mtu(struct pv_session *former, uint16_t mtu)
{
	struct pv_session *session = aligned_alloc(alignof(struct pv_session), sizeof(*session));
	void *legs = calloc(former->n_epochs, sizeof(*former->legs));

	if (session == NULL || legs == NULL) {
		free(session);
		free(legs);
		return NULL;
	}
	*session = *former;
	session->legs = legs;
	session->mtu = mtu;
	pv_session_inherit(session, former);
	return session;
}

void pv_session_free(struct pv_session *session)
{
	if (session == NULL)
		return;
	for (size_t i = 0; i < 2 * (size_t)session->n_epochs; i++)
		if (!session->legs[i / 2][i % 2].passed_on)
			close_leg(session->protocol, &session->legs[i / 2][i % 2]);
	free(session->legs);
	sodium_memzero(&session->probe_key, sizeof(session->probe_key));
	free(session);
}

unsigned int pv_session_mtu(const struct pv_session *session)
{
	return session->mtu;
}

unsigned int pv_session_headroom(const struct pv_session *session)
{
	return session->header_len;
}
