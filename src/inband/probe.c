/* SPDX-License-Identifier: BSD-3-Clause */
/* Computes the tags that let the two ends of a path trust its probes, whatever its protocol. */
#include "inband/probe.h"
#include "core/label.h"
#include "core/session_key.h"

void pv_probe_derive_key(struct pv_session *session, const struct pv_node *node,
			 const struct pv_public_key *peer)
{
	const struct pv_block *agreed = pv_agreed_key(node, peer, "pathval 2 probe");
	struct pv_block name;

	memcpy(&name, &session->digest, sizeof(name));
	/* Without an agreed key, no tag will ever be right. */
	if (agreed == NULL)
		pv_random(&session->probe_key, sizeof(session->probe_key));
	else
		session->probe_key = pv_session_key(node->aes, agreed, PV_LABEL_PROBE_KEY, &name);
}

static struct pv_block tag_of(const struct pv_tagged_probe *probe, const struct pv_session *session,
			      struct pv_aes *aes)
{
	uint8_t input[4 * PV_BLOCK_LEN] = { PV_LABEL_PROBE };

	memcpy(input + 1, probe, offsetof(struct pv_tagged_probe, tag));
	return pv_aes_mac_one(aes, &session->probe_key, input, sizeof(input));
}

void pv_probe_add_tag(struct pv_tagged_probe *probe, const struct pv_session *session,
		      struct pv_aes *aes)
{
	const struct pv_block tag = tag_of(probe, session, aes);

	memcpy(probe->tag, &tag, sizeof(probe->tag));
}

const struct pv_tagged_probe *pv_probe_verify(struct pv_span payload,
					      const struct pv_session *session, struct pv_aes *aes)
{
	const struct pv_tagged_probe *probe = (const struct pv_tagged_probe *)payload.data;
	struct pv_block tag;

	if (payload.len < sizeof(*probe) || payload.len != pv_get16(&probe->len) ||
	    !sodium_is_zero(payload.data + sizeof(*probe), payload.len - sizeof(*probe)))
		return NULL;
	tag = tag_of(probe, session, aes);
	return pv_tags_differ(probe->tag, tag.bytes) ? NULL : probe;
}

size_t pv_probe_answer(struct pv_tagged_probe *question, size_t len,
		       const struct pv_session *session, struct pv_traffic traffic,
		       struct pv_aes *aes)
{
	const bool tagged =
		pv_probe_verify((struct pv_span){ (uint8_t *)question, len }, session, aes) != NULL;

	question->head.type++;
	if (!tagged)
		return question->head.type == PV_PROBE_ANSWER ? sizeof(question->head) : 0;
	pv_put32(&question->destination_delivered, traffic.delivered);
	pv_put32(&question->destination_sent, traffic.sent);
	pv_probe_add_tag(question, session, aes);
	return len;
}
