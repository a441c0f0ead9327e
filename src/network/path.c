/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds a path node by node, and derives a session's number and parameters from it. */
#include "network/path.h"
#include "core/node.h"
#include "protocols/list.h"

int pv_path_extend(const char *name, const struct pv_network *network, struct pv_path *path,
		   struct pv_error *error)
{
	const struct pv_net_node *node;

	if (pv_network_node(name, network, &node, error) < 0)
		return -ENOENT;
	if (path->hops == PV_MAX_HOPS)
		return pv_fail(error, E2BIG, "a path has at most %d hops; take a shorter one",
			       PV_MAX_HOPS);
	if (pv_path_hop_of(path, node) >= 0)
		return pv_fail(error, ELOOP, "%s is on the path twice; remove the loop", name);
	if (pv_network_link(network, path->node[path->hops], node, error) == NULL)
		return -ENOENT;
	path->node[++path->hops] = node;
	path->block[0] = path->block[path->hops] = (uint16_t)path->node[0]->id;
	return 0;
}

uint32_t pv_path_number(const struct pv_path *path)
{
	const struct pv_span name = { (const uint8_t *)path->name, strlen(path->name) };
	const struct pv_digest digest = pv_sha_one(name);
	const uint32_t number = pv_get32((const pv_be32 *)digest.bytes);

	return PV_MAX(number, 1);
}

bool pv_path_has_own_tags(const struct pv_path *path)
{
	bool own = true;

	for (unsigned int hop = 0; hop <= path->hops; hop++)
		own &= path->block[hop] == (uint16_t)path->node[0]->id;
	return own;
}

int pv_path_hop_of(const struct pv_path *path, const struct pv_net_node *node)
{
	int hop = (int)path->hops;

	while (hop >= 0 && path->node[hop] != node)
		hop--;
	return hop;
}

bool pv_path_has_service(const struct pv_path *path)
{
	for (unsigned int hop = 1; hop < path->hops; hop++)
		if (path->node[hop]->service)
			return true;
	return false;
}

int pv_check_service_protocol(const struct pv_protocol *protocol, const char *router,
			      struct pv_error *error)
{
	const struct pv_protocol *other;
	const char *separator = "; use one of";

	if (protocol->binds_payload)
		return 0;
	pv_error_set(error, "%s cannot prove that the service of %s passed a packet's own payload",
		     protocol->name, router);
	for (unsigned int i = 0; (other = pv_protocol_at(i)) != NULL; i++) {
		if (other->binds_payload) {
			pv_error_append(error, "%s %s", separator, other->name);
			separator = ",";
		}
	}
	return -EINVAL;
}

const struct pv_net_node *pv_path_revoked_node(const struct pv_path *path)
{
	for (unsigned int hop = 0; hop <= path->hops; hop++)
		if (path->node[hop]->revoked)
			return path->node[hop];
	return NULL;
}

struct pv_session *pv_path_session(const struct pv_path *path, const struct pv_params *params,
				   const struct pv_node *node, unsigned int hop,
				   struct pv_epoch_range epochs, struct pv_error *error)
{
	struct pv_session *session =
		pv_session_new(&node->state.settings, params, hop, epochs, error);

	if (session != NULL) {
		memcpy(session->name, path->name, sizeof(session->name));
		memcpy(session->source, path->node[0]->name, sizeof(session->source));
		session->backup = path->backup;
		session->crosses_service = pv_path_has_service(path);
	}
	return session;
}

int pv_path_params(const struct pv_path *path, const struct pv_network *network,
		   struct pv_params *params, struct pv_error *error)
{
	*params = (struct pv_params){
		.protocol = path->protocol,
		.options = path->options,
		.timing = network->timing,
		.number = pv_path_number(path),
		.mtu = PV_MAX_LINK_MTU,
		.hops = path->hops,
	};
	for (unsigned int i = 0; i <= path->hops; i++) {
		params->hop[i].key = &path->node[i]->key;
		params->hop[i].node = path->node[i]->id;
		params->hop[i].block = path->block[i];
	}
	for (unsigned int i = 0; i < path->hops; i++) {
		const struct pv_net_node *from = path->node[i], *to = path->node[i + 1];
		const struct pv_net_link *out = pv_network_link(network, from, to, error);
		const struct pv_net_link *in = pv_network_link(network, to, from, error);

		if (out == NULL || in == NULL)
			return -ENOENT;
		params->hop[i].egress = out->form.interface;
		params->hop[i + 1].ingress = in->form.interface;
		params->mtu = PV_MIN(params->mtu, pv_link_room(&out->form));
	}
	for (unsigned int i = 1; i < path->hops; i++) {
		const struct pv_net_node *router = path->node[i];

		if (!router->service)
			continue;
		if (pv_check_service_protocol(path->protocol, router->name, error) < 0)
			return -EINVAL;
		params->mtu = (unsigned int)PV_MIN(
			params->mtu,
			router->service_mtu + path->protocol->format.header_len(params));
	}
	return pv_params_check(params, error);
}
