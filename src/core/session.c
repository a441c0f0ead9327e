/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "node.h"
#include "region.h"

int pv_terms_check(const struct pv_terms *terms, struct pv_error *error)
{
	size_t header_len = terms->protocol->header_len(terms);

	if (header_len + PV_SESSION_MIN_MTU <= terms->mtu)
		return 0;
	return pv_fail(
		error, EMSGSIZE,
		"%s over %u hops needs %zu bytes of header and at least %u for a packet, but "
		"the narrowest link leaves %u; raise its mtu by %zu or take fewer hops",
		terms->protocol->name, terms->hops, header_len, PV_SESSION_MIN_MTU, terms->mtu,
		header_len + PV_SESSION_MIN_MTU - terms->mtu);
}

struct pv_session *pv_session_new(struct pv_node *node, const struct pv_terms *terms,
				  unsigned int hop, struct pv_epoch_range epochs,
				  struct pv_error *error)
{
	const struct pv_protocol *protocol = terms->protocol;
	const struct pv_hop *source = &terms->hop[0], *destination = &terms->hop[terms->hops];
	size_t header_len = protocol->header_len(terms);
	struct pv_session *session;

	if (pv_terms_check(terms, error) < 0 ||
	    pv_settings_allow(&node->settings, protocol, error) < 0)
		return NULL;
	session = malloc(sizeof(*session));
	if (session == NULL)
		goto no_memory;
	*session = (struct pv_session){
		.protocol = protocol,
		.epochs = calloc(epochs.count, sizeof(*session->epochs)),
		.first_epoch = epochs.first,
		.n_epochs = epochs.count,
		.peer = hop == 0 ? destination->node : source->node,
		.source_id = source->node,
		.number = terms->number,
		.egress = hop == 0 ? source->egress : destination->ingress,
		.mtu = (uint16_t)(terms->mtu - header_len),
		.header_len = (uint16_t)header_len,
		.receipt_len = protocol->receipt_len ? (uint16_t)protocol->receipt_len(terms) : 0,
		.hops = (uint8_t)terms->hops,
		.hop = (uint8_t)hop,
		.options = terms->options,
	};
	if (session->epochs != NULL && pv_node_add_session(node, session) == 0)
		return session;
	free(session->epochs);
	free(session);
no_memory:
	(void)pv_fail_memory(error);
	return NULL;
}

int pv_session_open_leg(struct pv_node *node, struct pv_session *session, const struct pv_leg *leg,
			const struct pv_grant *grants, struct pv_error *error)
{
	struct pv_session_epoch *epoch = &session->epochs[leg->epoch - session->first_epoch];
	const unsigned int hop = leg->reverse ? session->hops - session->hop : session->hop;
	void **state = hop == 0 ? &epoch->outbound : &epoch->inbound[leg->reverse];
	static const struct pv_leg_key no_key;
	struct pv_leg_key key = no_key;
	int ret;

	ret = session->protocol->open(node, leg, hop, grants, state, &key);
	if (ret == 0 && memcmp(&key, &no_key, sizeof(key)) != 0)
		ret = pv_session_table_add(&node->inbound, &key, leg->epoch, session, *state);
	if (ret == -EINVAL)
		return pv_fail(error, EINVAL, "a grant is malformed");
	if (ret == -EEXIST)
		return pv_fail(error, EEXIST, "it is there twice");
	return ret < 0 ? pv_fail_memory(error) : 0;
}

void pv_session_free(struct pv_session *session)
{
	for (uint32_t i = 0; i < session->n_epochs; i++) {
		pv_secret_free(session->epochs[i].outbound);
		pv_secret_free(session->epochs[i].inbound[0]);
		pv_secret_free(session->epochs[i].inbound[1]);
	}
	free(session->epochs);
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
