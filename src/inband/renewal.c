/* SPDX-License-Identifier: BSD-3-Clause */
/* Decides when a source asks for a path, and for which epoch. */
#include "inband/renewal.h"

/* A node that is back is in use within seconds. One that refuses waits for its operator. */
#define MAX_BACKOFF_NS (2 * PV_NS_PER_S)
#define MAX_REFUSED_BACKOFF_NS (16 * PV_NS_PER_S)

/* A source without probes cannot tell when a node has restarted, so it asks again this often. */
#define UNPROBED_NS (30 * PV_NS_PER_S)

/* How often a path that has fallen back tries the latest version. The older node logs each try. */
#define FALLBACK_RETRY_NS (300 * PV_NS_PER_S)

static void ask(struct pv_exchange *exchange, struct pv_path_state *path)
{
	struct pv_charter charter = { .version = PV_SETUP_VERSION,
				      .purpose = PV_FOR_SESSION,
				      .epoch = path->wanted_epoch,
				      .path = path->remote->path };
	struct pv_error error;

	path->waiting = true;
	path->asked_ns = exchange->ctx->now_ns;
	/* The jitter keeps sources that have lost the same node from all asking at once. */
	path->wait_ns = path->backoff_ns - randombytes_uniform((uint32_t)(path->backoff_ns / 4));
	if (pv_exchange_ask(exchange, &charter, &path->digest, &error) < 0)
		pv_path_state_set_trouble(exchange->ctx, path, error.message);
}

/* Returns whether a node may have lost what it granted for the path, or may now grant more. */
static bool is_in_doubt(const struct pv_agent_context *ctx, const struct pv_path_state *path)
{
	const uint64_t age_ns = ctx->now_ns - path->asked_ns;

	return (ctx->config->settings.probe_interval_ns == 0 && age_ns >= UNPROBED_NS) ||
	       (path->older_id != 0 && age_ns >= FALLBACK_RETRY_NS) ||
	       path->health == PV_HEALTH_DOWN || pv_path_state_usable(ctx, path) == NULL;
}

bool pv_renewal_tick(struct pv_exchange *exchange, struct pv_path_state *path)
{
	struct pv_agent_context *ctx = exchange->ctx;
	const struct pv_timing *timing = &ctx->config->network.timing;
	const bool private = path->remote->path.protocol->retroactive;
	const uint64_t last = pv_last_due_epoch(timing, ctx->now_ns);
	/* The destination's clock may be behind, and its replies from the epoch before. */
	const uint64_t first = private ? last : pv_epochs_from(timing, ctx->now_ns, 1).first;
	const bool again = path->waiting || (path->wanted_epoch > last && is_in_doubt(ctx, path));

	if (path->revoked)
		return true;
	if (again ? ctx->now_ns - path->asked_ns < path->wait_ns : path->wanted_epoch > last)
		return true;
	if (private && pv_agent_is_starting(ctx))
		return true;
	if (!pv_agent_may_ask(ctx))
		return false;
	/* Routers do not see a private request as one, so none of them reports what is wrong. */
	if (private && path->waiting && path->backoff_ns == MAX_BACKOFF_NS && !path->refused)
		pv_path_state_set_trouble(ctx, path,
					  "no answer; check the nodes, and that each router's "
					  "policy has the protocol and both neighbors");
	if (again)
		path->backoff_ns = PV_MIN(2 * path->backoff_ns,
					  path->refused ? MAX_REFUSED_BACKOFF_NS : MAX_BACKOFF_NS);
	if (path->wanted_epoch < first || path->wanted_epoch > last)
		path->wanted_epoch = first;
	ask(exchange, path);
	return true;
}
