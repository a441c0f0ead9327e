/* SPDX-License-Identifier: BSD-3-Clause */
/* Decides when a search for the MTU (path_mtu.h) runs, sends its probes, and applies its result. */
#include "inband/mtu_discovery.h"

/* How often a path that loses data checks its MTU, and how often a narrowed one tries for more. */
#define CHECK_MTU_NS (2 * PV_NS_PER_S)
#define RAISE_MTU_NS (30 * PV_NS_PER_S)

/* Returns the longest payload of @session that fits a first link of @link_mtu. */
static uint16_t room_on_link(const struct pv_session *session, unsigned int link_mtu)
{
	return (uint16_t)PV_MIN(link_mtu - session->header_len, session->max_mtu);
}

/* Starts a search for the MTU if there is a reason to doubt it, or to hope for more. */
static void consider_search(const struct pv_agent_context *ctx, struct pv_path_state *path,
			    const struct pv_session *session, unsigned int link_mtu)
{
	const struct pv_loss_window *window = &path->loss.window;
	const bool loses_data = window->lossy_samples != 0 &&
				window->lost[PV_LOSS_FORWARD] + window->lost[PV_LOSS_REVERSE] != 0;
	const uint16_t hint = room_on_link(session, link_mtu);
	const uint64_t age_ns = ctx->now_ns - path->searched_ns;

	if (path->searched_ns == 0 || (hint != path->hint && hint < session->mtu) ||
	    (loses_data && age_ns >= CHECK_MTU_NS))
		pv_mtu_search_start(&path->search, 0, session->mtu, hint);
	else if (session->mtu < session->max_mtu && (age_ns >= RAISE_MTU_NS || hint != path->hint))
		pv_mtu_search_start(&path->search, session->mtu, session->max_mtu, hint);
	path->hint = hint;
	if (path->search.top != 0)
		path->searched_ns = ctx->now_ns;
}

void pv_mtu_discover(struct pv_session_states *states, struct pv_path_state *path,
		     const struct pv_session *session, unsigned int link_mtu)
{
	struct pv_agent_context *ctx = states->ctx;
	const uint64_t wait_ns = PV_MAX(ctx->config->settings.probe_interval_ns / PV_PROBE_SPEEDUP,
					2 * path->rtt_ns);
	uint16_t sizes[PV_MTU_ROUND], mtu = session->mtu;
	unsigned int count;

	/* While small probes get no answer, the loss of large ones says nothing of their size. */
	if (path->silent_ns > wait_ns ||
	    ctx->now_ns - path->round_ns < PV_MAX(wait_ns, 50 * PV_NS_PER_MS))
		return;
	if (path->search.top == 0)
		consider_search(ctx, path, session, link_mtu);
	if (path->search.top == 0 ||
	    !pv_rate_limit_take(&ctx->probes, PV_QUESTION_RATE, ctx->now_ns))
		return;
	path->round_ns = ctx->now_ns;
	count = pv_mtu_search_round(&path->search, sizes, &mtu);
	for (unsigned int i = 0; i < count; i++)
		if (!pv_probing_send_padded(states, path, PV_PROBE_SIZE, i, sizes[i]))
			path->search.rounds = 1; /* a probe that never left is not lost */
	if (mtu < session->mtu)
		pv_loss_forgive(&path->loss);
	pv_session_states_set_mtu(states, path->index, mtu);
}

void pv_mtu_follow_link(struct pv_session_states *states, struct pv_path_state *path,
			const struct pv_session *session, unsigned int link_mtu)
{
	const uint16_t hint = room_on_link(session, link_mtu);

	if (hint != path->hint && (path->hint != 0 || hint < session->mtu))
		pv_session_states_set_mtu(states, path->index, hint);
	path->hint = hint;
}
