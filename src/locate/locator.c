/* SPDX-License-Identifier: BSD-3-Clause */
/* Starts measurements, hands them their answers, and keeps their results. */
#include <stdlib.h>

#include "locate/locator.h"
#include "locate/report.h"

/* By itself, a source measures three paths at a stretch and then one a minute, each this rarely. */
#define OWN_RATE ((struct pv_rate){ 60 * PV_NS_PER_S, 180 * PV_NS_PER_S })
#define OWN_PAUSE_NS (300 * PV_NS_PER_S)
#define LOOK_NS (250 * PV_NS_PER_MS)

static void hear(void *context, const struct pv_locate_answer *answer)
{
	struct pv_locator *locator = context;

	for (size_t i = 0; i < PV_LOCATOR_MEASUREMENTS; i++)
		pv_measurement_hear(&locator->measurements[i], answer,
				    locator->responder.agent->ctx.now_ns);
}

static void take(void *responder, struct pv_span message, uint16_t interface, uint32_t session)
{
	pv_responder_take(responder, message, interface, session);
}

static void note_silence(void *responder, struct pv_span message)
{
	pv_responder_note_silence(responder, message);
}

struct pv_locator *pv_locator_new(struct pv_agent *agent, unsigned int n_workers)
{
	struct pv_locator *locator = calloc(1, sizeof(*locator));

	if (locator == NULL)
		return NULL;
	locator->responder.agent = agent;
	locator->responder.n_workers = n_workers;
	locator->responder.deliver = hear;
	locator->responder.context = locator;
	if (pv_responder_init(&locator->responder) < 0) {
		pv_locator_free(locator);
		return NULL;
	}
	agent->ctx.other = (struct pv_other_messages){ take, note_silence, &locator->responder };
	return locator;
}

void pv_locator_free(struct pv_locator *locator)
{
	if (locator == NULL)
		return;
	pv_responder_clear(&locator->responder);
	free(locator);
}

/* Returns the place for a new measurement of @path, or NULL if that must wait. */
static struct pv_measurement *find_room(struct pv_locator *locator,
					const struct pv_path_state *path)
{
	struct pv_measurement *oldest = NULL;
	unsigned int running = 0;

	for (size_t i = 0; i < PV_LOCATOR_MEASUREMENTS; i++) {
		struct pv_measurement *at = &locator->measurements[i];

		if (at->running && pv_digest_equal(&at->digest, &path->digest)) {
			if (at->serial != locator->automatic)
				return NULL;
			return at; /* the operator's takes its place, and is logged in its place */
		}
		running += at->running;
		if (!at->running && (oldest == NULL || at->serial < oldest->serial))
			oldest = at;
	}
	return running < PV_CENSUSES_EACH_SOURCE ? oldest : NULL;
}

static uint64_t begin(struct pv_locator *locator, struct pv_measurement *measurement,
		      const struct pv_path_state *path, unsigned int seconds, bool automatic)
{
	const bool logged = automatic || (measurement->running && measurement->logged);

	memset(measurement, 0, sizeof(*measurement));
	measurement->serial = ++locator->serial;
	measurement->logged = logged;
	if (automatic)
		locator->automatic = measurement->serial;
	pv_measurement_start(measurement, &locator->responder.agent->ctx, path, seconds);
	return measurement->serial;
}

/* Returns whether the source should find out by itself what is wrong with @path. */
static bool is_in_trouble(const struct pv_agent_context *ctx, const struct pv_path_state *path)
{
	const struct pv_protocol *protocol = path->remote->path.protocol;

	/*
	 * A measurement tells the routers of a path, which a retroactive protocol keeps from them.
	 */
	return (path->health == PV_HEALTH_DOWN || path->health == PV_HEALTH_DEGRADED) &&
	       !path->revoked && !protocol->retroactive && protocol->format.leg_id != NULL &&
	       (path->located_ns == 0 || ctx->now_ns - path->located_ns >= path->locate_pause_ns);
}

/*
 * Measures the next path that is in trouble. It takes one at a time, to leave room for operators.
 */
static void look_for_trouble(struct pv_locator *locator)
{
	struct pv_agent *agent = locator->responder.agent;
	const struct pv_agent_context *ctx = &agent->ctx;

	for (size_t left = agent->paths.count; left > 0; left--) {
		struct pv_path_state *path =
			&agent->paths.of[locator->next_path++ % agent->paths.count];

		/* A path that stays in trouble is measured ever more rarely, down to once a day. */
		if (path->health == PV_HEALTH_UP)
			path->locate_pause_ns = OWN_PAUSE_NS;
		if (!is_in_trouble(ctx, path))
			continue;
		if (!pv_rate_limit_take(&locator->own, OWN_RATE, ctx->now_ns)) {
			locator->next_path--;
			return;
		}
		path->located_ns = ctx->now_ns;
		path->locate_pause_ns = PV_MIN(PV_MAX(2 * path->locate_pause_ns, OWN_PAUSE_NS),
					       86400 * PV_NS_PER_S);
		begin(locator, find_room(locator, path), path, PV_LOCATE_SECONDS, true);
		return;
	}
}

void pv_locator_tick(struct pv_locator *locator)
{
	const struct pv_agent_context *ctx = &locator->responder.agent->ctx;
	bool idle = true;

	pv_responder_tick(&locator->responder);
	for (size_t i = 0; i < PV_LOCATOR_MEASUREMENTS; i++) {
		struct pv_measurement *at = &locator->measurements[i];

		idle &= !at->running;
		if (!at->running || !pv_measurement_tick(at, &locator->responder) || !at->logged)
			continue;
		if (at->failure != NULL)
			pv_agent_log(ctx, "locate: the path '%s' was not measured: %s",
				     at->result.name, at->failure);
		else
			pv_locate_log(ctx, &at->result);
	}
	if (idle && ctx->config->settings.locate && ctx->now_ns - locator->looked_ns >= LOOK_NS) {
		locator->looked_ns = ctx->now_ns;
		look_for_trouble(locator);
	}
}

int pv_locator_start(struct pv_locator *locator, const char *name, unsigned int seconds,
		     uint64_t now_ns, uint64_t *serial, struct pv_error *error)
{
	struct pv_agent *agent = locator->responder.agent;
	const struct pv_path_state *path = agent->paths.of, *end = path + agent->paths.count;
	const struct pv_config *config = agent->ctx.config;
	struct pv_measurement *measurement;

	agent->ctx.now_ns = now_ns;
	if (seconds < 1 || seconds > PV_LOCATE_MAX_SECONDS)
		return pv_fail(error, EINVAL, "a measurement takes 1 to %d seconds",
			       PV_LOCATE_MAX_SECONDS);
	if (path == end)
		return pv_fail(error, ENOENT, "%s is the source of no path; ask the path's source",
			       config->self->name);
	while (path < end && strcmp(path->remote->path.name, name) != 0)
		path++;
	if (path == end) {
		pv_error_set(error, "%s has no path '%.64s'; its paths are", config->self->name,
			     name);
		for (size_t i = 0; i < PV_MIN(agent->paths.count, 8); i++)
			pv_error_append(error, "%s '%s'", i != 0 ? "," : "",
					config->remotes[i].path.name);
		pv_error_append(error, "%s", agent->paths.count > 8 ? " and more" : "");
		return -ENOENT;
	}
	if (path->revoked)
		return pv_fail(error, EPERM,
			       "the path '%s' includes a revoked node; change the path", name);
	if (path->remote->path.protocol->format.leg_id == NULL)
		return pv_fail(error, ENOTSUP,
			       "routers cannot tell the paths of %s apart, so they cannot count",
			       path->remote->path.protocol->name);
	measurement = find_room(locator, path);
	if (measurement == NULL)
		return pv_fail(error, EAGAIN, "other measurements are running; try again");
	*serial = begin(locator, measurement, path, seconds, false);
	return 0;
}

int pv_locator_result(const struct pv_locator *locator, uint64_t serial, json_t **report,
		      struct pv_error *error)
{
	for (size_t i = 0; serial != 0 && i < PV_LOCATOR_MEASUREMENTS; i++) {
		const struct pv_measurement *at = &locator->measurements[i];

		if (at->serial != serial)
			continue;
		if (at->running)
			return -EAGAIN;
		if (at->failure != NULL)
			return pv_fail(error, ECANCELED, "%s", at->failure);
		*report = pv_locate_report(&at->result);
		return *report != NULL ? 0 : pv_fail_memory(error);
	}
	return pv_fail(error, ENOENT, "the node no longer has this measurement; try again");
}
