/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds and frees a node, with its links, its sessions and the tables that its workers share. */
#include <stdlib.h>

#include "core/audit_log.h"
#include "core/confirm_store.h"
#include "core/node.h"
#include "core/replay.h"
#include "util/memory.h"

const char *pv_version(void)
{
	return PV_VERSION;
}

struct pv_node *pv_node_new(const struct pv_identity *identity,
			    const struct pv_node_settings *settings, struct pv_error *error)
{
	struct pv_node *node = pv_secret_new(sizeof(*node));

	if (node == NULL) {
		(void)pv_fail_memory(error);
		return NULL;
	}
	node->identity = *identity;
	node->state.root_key = identity->root;
	node->state.settings = *settings;
	/*
	 * An earlier run may have issued, or seen, stamps up to the skew ahead of this clock.
	 * Neither its stamper nor its replay filter has survived to tell which ones.
	 */
	if (settings->gateway && settings->guards_restart)
		node->state.first_stamp =
			pv_stamp_at(settings->start_ns + settings->timing.skew_ns);
	node->aes = pv_aes_choose(error);
	node->state.sha = pv_sha_choose(error);
	node->key_cache = pv_key_cache_new();
	if (node->key_cache == NULL)
		(void)pv_fail_memory(error);
	if (node->aes != NULL && node->state.sha != NULL && node->key_cache != NULL)
		return node;
	pv_node_free(node);
	return NULL;
}

void pv_node_free(struct pv_node *node)
{
	if (node == NULL)
		return;
	for (uint32_t i = 0; i < node->state.n_sessions; i++)
		pv_session_free(node->state.sessions[i]);
	free(node->state.sessions);
	for (struct pv_session *next; node->retired != NULL; node->retired = next) {
		next = node->retired->next_retired;
		pv_session_free(node->retired);
	}
	for (size_t i = 0; i < PV_COUNT(node->copies); i++)
		pv_session_copy_clear(&node->copies[i]);
	pv_session_table_clear(&node->state.inbound);
	free(node->state.revocations);
	free(node->state.peers);
	free(node->state.revoked_ids);
	pv_secret_free(node->state.links);
	free(node->neighbors);
	free(node->audit_file);
	pv_audit_log_close(node->state.audit_log);
	for (size_t i = 0; i < PV_MAX_WORKERS; i++)
		pv_confirm_store_free(node->confirm_stores[i]);
	pv_replay_free(node->state.replay);
	pv_key_cache_free(node->key_cache);
	pv_aes_free(node->aes);
	pv_secret_free(node);
}

int pv_node_set_peers(struct pv_node *node, size_t count)
{
	node->state.peers = calloc(count, sizeof(*node->state.peers));
	node->state.n_peers = node->state.peers != NULL ? count : 0;
	return node->state.peers != NULL ? 0 : -ENOMEM;
}

int pv_node_add_link(struct pv_node *node, uint16_t interface, struct pv_node_link link)
{
	if (interface >= node->state.n_interfaces) {
		const size_t count = PV_MIN(2 * (size_t)interface, UINT16_MAX) + 1;
		struct pv_node_link *links = pv_secret_new(count * sizeof(link));

		if (links == NULL)
			return -ENOMEM;
		if (node->state.links != NULL)
			memcpy(links, node->state.links, node->state.n_interfaces * sizeof(link));
		pv_secret_free(node->state.links);
		node->state.links = links;
		node->state.n_interfaces = count;
	}
	node->state.links[interface] = link;
	return 0;
}

int pv_node_revoke(struct pv_node *node, struct pv_revocation revocation)
{
	struct pv_revocation *list =
		reallocarray(node->state.revocations, node->state.n_revocations + 1, sizeof(*list));

	if (list == NULL)
		return -ENOMEM;
	node->state.revocations = list;
	list[node->state.n_revocations++] = revocation;
	return 0;
}

int pv_node_add_session(struct pv_node *node, struct pv_session *session, struct pv_error *error)
{
	size_t n = node->state.n_sessions;
	int ret;

	/* The array doubles whenever the count reaches a power of two. */
	if ((n & (n - 1)) == 0) {
		struct pv_session **sessions = reallocarray(node->state.sessions, PV_MAX(2 * n, 1),
							    sizeof(struct pv_session *));

		if (sessions == NULL) {
			pv_session_free(session);
			return pv_fail_memory(error);
		}
		node->state.sessions = sessions;
	}
	session->index = node->state.n_sessions;
	node->state.sessions[node->state.n_sessions++] = session;
	pv_node_serve(node, session->protocol, 0);
	ret = pv_session_table_add(&node->state.inbound, session);
	if (ret == -EEXIST)
		return pv_fail(error, EEXIST, "it is there twice");
	return ret < 0 ? pv_fail_memory(error) : 0;
}

bool pv_node_expects_sessions(const struct pv_node *node, const struct pv_protocol *protocol)
{
	if (node->state.live)
		return node->state.protocols[protocol->id] != NULL;
	for (uint32_t i = 0; i < node->state.n_sessions; i++)
		if (node->state.sessions[i]->protocol == protocol)
			return true;
	return false;
}

static int add_replay_filter(struct pv_snapshot *state, struct pv_error *error)
{
	const struct pv_node_settings *settings = &state->settings;
	uint64_t seed[2];

	if (!settings->replay || state->replay != NULL)
		return 0;
	pv_random(seed, sizeof(seed));
	state->replay = pv_replay_new(&settings->timing, settings->replay_rate, seed,
				      settings->grows_with_load);
	if (state->replay != NULL)
		return 0;
	return pv_fail(error, ENOMEM, "no memory for a replay filter of %zu MB; lower replay_rate",
		       pv_replay_memory_len(&settings->timing, settings->replay_rate) >> 20);
}

/* Returns whether @protocol logs packets here. Without a file, a live node refuses its sessions. */
static bool needs_audit_log(const struct pv_node *node, const struct pv_protocol *protocol)
{
	return protocol->retroactive && node->state.settings.gateway &&
	       pv_node_expects_sessions(node, protocol) &&
	       (!node->state.live || node->audit_file != NULL || node->audits_in_memory);
}

int pv_node_add_shared_tables(const struct pv_node *node, struct pv_node *next,
			      struct pv_error *error)
{
	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++) {
		const struct pv_protocol *protocol = next->state.protocols[id];

		if (protocol == NULL)
			continue;
		if (node->state.replay == NULL && pv_snapshot_filters(&next->state, protocol) &&
		    add_replay_filter(&next->state, error) < 0)
			return -ENOMEM;
		if (node->state.audit_log != NULL || next->state.audit_log != NULL ||
		    !needs_audit_log(next, protocol))
			continue;
		next->state.audit_log = pv_audit_log_open(
			next->audit_file, next->state.settings.audit_records, error);
		if (next->state.audit_log == NULL)
			return -EIO;
	}
	return 0;
}

unsigned int pv_node_max_held(const struct pv_node *node)
{
	const struct pv_protocol *const *protocols = node->state.protocols;
	unsigned int total = 0;

	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++)
		if (protocols[id] != NULL && protocols[id]->instance.max_held != NULL)
			total += protocols[id]->instance.max_held(node, protocols[id]);
	return total;
}

const struct pv_session *pv_node_session(const struct pv_node *node, const char *source,
					 const char *path)
{
	const struct pv_session *session;

	PV_FOR_EACH_SESSION(session, &node->state)
		if (pv_session_ends_here(session) && strcmp(session->source, source) == 0 &&
		    strcmp(session->name, path) == 0)
			return session;
	return NULL;
}
