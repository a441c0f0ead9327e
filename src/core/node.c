/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "node.h"
#include "region.h"
#include "replay.h"

const char *pv_version(void)
{
	return PV_VERSION;
}

struct pv_aes *pv_aes_choose(struct pv_error *error)
{
	const char *name = secure_getenv("PATHVAL_AES");
	struct pv_aes *aes = NULL;
	int ret = pv_aes_new(name != NULL && name[0] != '\0' ? name : NULL, &aes);

	if (ret == -ENOTSUP) {
		pv_error_set(error, "PATHVAL_AES: this CPU cannot run '%s'; unset it", name);
	} else if (ret == -ENOENT) {
		pv_error_set(error, "PATHVAL_AES: there is no back end '%s'; use one of:", name);
		for (unsigned int i = 0; pv_aes_backend_name(i) != NULL; i++)
			pv_error_append(error, " %s", pv_aes_backend_name(i));
	} else if (ret < 0) {
		(void)pv_fail_memory(error);
	}
	return aes;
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
	node->settings = *settings;
	/*
	 * An earlier run may have issued, or seen, stamps up to the skew ahead of this clock.
	 * Neither its stamper nor its replay filter is left to say which.
	 */
	if (settings->gateway && settings->start_ns != 0)
		node->first_stamp = pv_stamp_at(settings->start_ns + settings->timing.skew_ns);
	node->aes = pv_aes_choose(error);
	if (node->aes == NULL) {
		pv_node_free(node);
		return NULL;
	}
	return node;
}

void pv_node_free(struct pv_node *node)
{
	if (node == NULL)
		return;
	for (uint32_t i = 0; i < node->n_sessions; i++)
		pv_session_free(node->sessions[i]);
	free(node->sessions);
	pv_session_table_clear(&node->inbound);
	pv_replay_free(node->replay);
	pv_aes_free(node->aes);
	pv_secret_free(node);
}

int pv_node_add_session(struct pv_node *node, struct pv_session *session)
{
	size_t n = node->n_sessions;

	/* The array doubles whenever the count reaches a power of two. */
	if ((n & (n - 1)) == 0) {
		struct pv_session **sessions =
			reallocarray(node->sessions, PV_MAX(2 * n, 1), sizeof(struct pv_session *));

		if (sessions == NULL)
			return -ENOMEM;
		node->sessions = sessions;
	}
	session->index = node->n_sessions;
	node->sessions[node->n_sessions++] = session;
	pv_node_serve(node, session->protocol);
	return 0;
}

const struct pv_session *pv_node_session(const struct pv_node *node, const char *source,
					 const char *path)
{
	for (uint32_t i = 0; i < node->n_sessions; i++) {
		const struct pv_session *session = node->sessions[i];

		if (strcmp(session->source, source) == 0 && strcmp(session->name, path) == 0)
			return session;
	}
	return NULL;
}
