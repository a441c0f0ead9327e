/* SPDX-License-Identifier: BSD-3-Clause */
/* Sums a node's counters over its workers, and renders them as JSON. */
#include "core/session_data.h"
#include "daemon/runtime.h"
#include "util/racy.h"

#define FORMAT_VERSION 1

/* Adds up @count counters that lie side by side. Each is an aligned word with one writer. */
static void add(uint64_t *sums, const uint64_t *counters, size_t count)
{
	for (size_t i = 0; i < count; i++)
		/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): they are zeroed */
		PV_RACY_READ(sums[i] += *(const volatile uint64_t *)&counters[i]);
}

#define LOOP_COUNTERS (sizeof(struct pv_counters) / sizeof(uint64_t))

/*
 * Returns whether a worker's counters at @index belong to the current session. They are stale until
 * the worker adopts the first snapshot with that session, and clears them.
 */
static bool has_session_counters(const struct pv_runtime *runtime, unsigned int worker,
				 uint32_t index)
{
	return runtime->live == NULL ||
	       !pv_live_worker_has_update(&runtime->live->workers[worker]) ||
	       pv_snapshot_session(runtime->live->former.snapshot, index) != NULL;
}

static struct pv_session_counters sum_session(const struct pv_runtime *runtime, uint32_t index)
{
	struct pv_session_counters sum = { 0 };

	for (unsigned int w = 0; w < runtime->n_loops; w++) {
		const struct pv_session_counters *own =
			&pv_loop_worker(runtime->loops[w])->counters[index];

		if (!has_session_counters(runtime, w, index))
			continue;
		add((uint64_t *)&sum, (const uint64_t *)own,
		    offsetof(struct pv_session_counters, last_error) / sizeof(uint64_t));
		add(sum.by_hop, own->by_hop, PV_MAX_HOPS);
		PV_RACY_READ(sum.last_error = own->errors != 0 ? own->last_error : sum.last_error);
	}
	return sum;
}

static const char *name_of(const void *network, uint32_t id)
{
	const struct pv_net_node *node = pv_network_node_with_id(network, id);

	return node != NULL ? node->name : NULL;
}

int pv_runtime_add_session_data(const struct pv_runtime *runtime, const struct pv_session *session,
				json_t *path)
{
	struct pv_workers workers;

	if (session == NULL || !pv_protocol_reports_sessions(session->protocol))
		return 0;
	workers.n = 0;
	for (unsigned int w = 0; w < runtime->n_loops; w++)
		if (has_session_counters(runtime, w, session->index))
			workers.of[workers.n++] = pv_loop_worker(runtime->loops[w]);
	return pv_session_data_json(path, session, &workers, name_of, &runtime->config->network);
}

uint64_t pv_runtime_invalid(const struct pv_runtime *runtime, size_t index, enum pv_verdict verdict)
{
	const uint16_t interface = runtime->config->port_config.links[index].form.interface;
	uint64_t sum = 0;

	for (unsigned int w = 0; w < runtime->n_loops; w++) {
		const uint64_t *invalid =
			pv_links_invalid(pv_loop_links(runtime->loops[w]), interface);

		if (invalid != NULL)
			add(&sum, &invalid[verdict], 1);
	}
	return sum;
}

/* Subtracts without going below 0: while the node runs, @part may be read later than @whole. */
static uint64_t subtract(uint64_t whole, uint64_t part)
{
	return whole - PV_MIN(whole, part);
}

/* Leaves out the packets that end at this node, so that received = forwarded + dropped. */
static uint64_t received(const struct pv_counters *sum)
{
	return subtract(sum->received, sum->verdict[PV_CONSUMED] + sum->host_received +
					       sum->fragmented + sum->control.received +
					       sum->hellos.received + sum->probes.received +
					       sum->service.returned);
}

static uint64_t forwarded(const struct pv_counters *counters)
{
	return counters->verdict[PV_FORWARD] + counters->verdict[PV_DELIVER];
}

static void set_by_hop(json_t *object, const char *key, const struct pv_session *session,
		       const struct pv_session_counters *sum, int *ret)
{
	json_t *list = json_array();

	for (size_t hop = 0; hop < session->hops; hop++)
		*ret |= json_array_append_new(list, json_integer((json_int_t)sum->by_hop[hop]));
	*ret |= json_object_set_new(object, key, list);
}

static void add_traffic(json_t *json, const struct pv_session *session,
			const struct pv_session_counters *sum, int *ret)
{
	const uint64_t decided = sum->confirmed + sum->mismatched + sum->timed_out + sum->evicted;

	pv_json_count(json, "sent", sum->sent - PV_MIN(sum->sent, sum->unsent), ret);
	pv_json_count(json, "unsent", sum->unsent, ret);
	pv_json_count(json, "delivered", sum->delivered, ret);
	*ret |= json_object_set_new(json, "bytes",
				    json_pack("{s:I, s:I}", "sent", (json_int_t)sum->sent_bytes,
					      "delivered", (json_int_t)sum->delivered_bytes));
	if ((session->protocol->kinds & PV_KIND_BIT(PV_KIND_ERROR)) != 0) {
		pv_json_count(json, "errors", sum->errors, ret);
		set_by_hop(json, "errors_by_hop", session, sum, ret);
		*ret |= json_object_set_new(json, "last_error",
					    sum->errors != 0
						    ? json_string(pv_verdict_name(sum->last_error))
						    : json_null());
	}
	if (session->receipt_len == 0)
		return;
	pv_json_count(json, "confirmed", sum->confirmed, ret);
	pv_json_count(json, "mismatched", sum->mismatched, ret);
	pv_json_count(json, "timed_out", sum->timed_out, ret);
	pv_json_count(json, "evicted", sum->evicted, ret);
	pv_json_count(json, "pending", subtract(sum->sent, decided), ret);
	pv_json_count(json, "unmatched_receipts", sum->unmatched, ret);
	pv_json_count(json, "unsent_receipts", sum->unreported, ret);
	set_by_hop(json, "missing_hop", session, sum, ret);
}

/* Lists the sessions that end here, and any others that their protocol has something to say of. */
static json_t *paths_json(const struct pv_runtime *runtime, int *ret)
{
	const struct pv_session *session;
	json_t *json = json_array();

	PV_FOR_EACH_SESSION(session, &runtime->node->state) {
		struct pv_session_counters sum;
		json_t *path;
		size_t fields;

		if (!pv_session_ends_here(session) &&
		    !pv_protocol_reports_sessions(session->protocol))
			continue;
		sum = sum_session(runtime, session->index);
		path = json_pack("{s:s, s:s, s:s}", "source", session->source, "name",
				 session->name, "protocol", session->protocol->name);
		add_traffic(path, session, &sum, ret);
		fields = json_object_size(path);
		*ret |= pv_runtime_add_session_data(runtime, session, path);
		if (pv_session_ends_here(session) || json_object_size(path) > fields)
			*ret |= json_array_append(json, path);
		json_decref(path);
	}
	return json;
}

static json_t *protocols_json(const struct pv_runtime *runtime, int *ret)
{
	json_t *json = json_object();

	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++) {
		const struct pv_protocol *protocol = runtime->node->state.protocols[id];
		uint64_t sums[PV_MAX_COUNTERS] = { 0 };
		json_t *own;

		if (protocol == NULL || protocol->n_counters == 0)
			continue;
		for (unsigned int w = 0; w < runtime->n_loops; w++) {
			const struct pv_instance *instance =
				pv_worker_instance(pv_loop_worker(runtime->loops[w]), id);

			if (instance != NULL)
				add(sums, instance->counters, PV_MAX_COUNTERS);
		}
		own = json_object();
		for (unsigned int i = 0; i < protocol->n_counters; i++)
			pv_json_count(own, protocol->counters[i], sums[i], ret);
		*ret |= json_object_set_new(json, protocol->name, own);
	}
	return json;
}

static json_t *dropped_json(const struct pv_counters *sum, int *ret)
{
	json_t *json = json_object();

	for (size_t i = PV_DROP_FIRST; i < PV_VERDICTS; i++)
		if (sum->verdict[i] != 0)
			pv_json_count(json, pv_verdict_name(i), sum->verdict[i], ret);
	return json;
}

static json_t *invalid_json(const struct pv_runtime *runtime, int *ret)
{
	const struct pv_port_config *ports = &runtime->config->port_config;
	json_t *json = json_object();

	for (size_t i = 0; i < ports->n_links; i++) {
		uint64_t sum = 0;

		for (size_t verdict = PV_DROP_FIRST; verdict < PV_VERDICTS; verdict++)
			sum += pv_runtime_invalid(runtime, i, verdict);
		pv_json_count(json, ports->links[i].peer, sum, ret);
	}
	return json;
}

/* Returns the traffic of the configured link @index. */
static json_t *link_json(const struct pv_runtime *runtime, size_t index)
{
	const struct pv_link_config *config = &runtime->config->port_config.links[index];
	struct pv_link_traffic sum = { 0 };

	for (unsigned int w = 0; w < runtime->n_loops; w++) {
		const struct pv_link *link = pv_underlay_link(
			&pv_loop_links(runtime->loops[w])->underlay, config->form.interface);

		if (link != NULL)
			add((uint64_t *)&sum, (const uint64_t *)&link->traffic,
			    sizeof(sum) / sizeof(uint64_t));
	}
	return json_pack("{s:s, s:I, s:I, s:{s:I, s:I}}", "peer", config->peer, "received",
			 (json_int_t)sum.received.packets, "sent", (json_int_t)sum.sent.packets,
			 "bytes", "received", (json_int_t)sum.received.bytes, "sent",
			 (json_int_t)sum.sent.bytes);
}

static json_t *links_json(const struct pv_runtime *runtime, int *ret)
{
	json_t *json = json_array();

	for (size_t i = 0; i < runtime->config->port_config.n_links; i++)
		*ret |= json_array_append_new(json, link_json(runtime, i));
	return json;
}

/* Returns each worker's share, and adds the workers' counters to @sum. */
static json_t *workers_json(const struct pv_runtime *runtime, struct pv_counters *sum, int *ret)
{
	json_t *json = json_array();

	for (unsigned int w = 0; w < runtime->n_loops; w++) {
		struct pv_counters own = { 0 };

		add((uint64_t *)&own, (const uint64_t *)pv_loop_counters(runtime->loops[w]),
		    LOOP_COUNTERS);
		add((uint64_t *)sum, (const uint64_t *)&own, LOOP_COUNTERS);
		*ret |= json_array_append_new(
			json, json_pack("{s:I, s:I, s:I}", "frames", (json_int_t)own.received,
					"handed_off", (json_int_t)own.handed_off, "forwarded",
					(json_int_t)forwarded(&own)));
	}
	return json;
}

/* Returns how many frames the ports lost before a worker could receive them. */
static uint64_t missed(const struct pv_runtime *runtime)
{
	uint64_t sum = 0;

	for (unsigned int i = 0; runtime->ports != NULL && i < runtime->config->port_config.n_ports;
	     i++)
		add(&sum, &runtime->ports[i].missed, 1);
	return sum;
}

static json_t *traffic_json(const struct pv_own_traffic *traffic)
{
	return json_pack("{s:I, s:I, s:I}", "received", (json_int_t)traffic->received, "sent",
			 (json_int_t)traffic->sent, "unsent", (json_int_t)traffic->unsent);
}

static json_t *service_json(const struct pv_service_counters *service)
{
	return json_pack("{s:I, s:I, s:I, s:I}", "sent", (json_int_t)service->sent, "returned",
			 (json_int_t)service->returned, "passed", (json_int_t)service->passed,
			 "waiting", (json_int_t)service->waiting);
}

static json_t *setup_json(const struct pv_runtime *runtime, int *ret)
{
	static const struct pv_agent_counters none;
	const struct pv_agent_counters *counters =
		runtime->live != NULL ? &runtime->live->agent->ctx.counters : &none;
	json_t *json = json_object();

#define SET(name) pv_json_count(json, #name, counters->name, ret);
	PV_AGENT_COUNTERS(SET)
#undef SET
	pv_json_count(json, "reloads", runtime->reloads, ret);
	pv_json_count(json, "failed_reloads", runtime->failed_reloads, ret);
	return json;
}

json_t *pv_runtime_stats(const struct pv_runtime *runtime)
{
	const struct pv_audit_log *log = runtime->node->state.audit_log;
	struct pv_counters sum = { 0 };
	int ret = 0, failed = 0;
	json_t *workers = workers_json(runtime, &sum, &ret), *root;

	/* clang-format off */
	root = json_pack("{s:i, s:s, s:s, s:I, s:I, s:I, s:o, s:o, s:I, s:{s:I, s:I, s:I},"
			 " s:{s:I, s:I, s:I}, s:o, s:o, s:o, s:o, s:I, s:o, s:o, s:o}",
		"version", FORMAT_VERSION,
		"node", runtime->config->self->name,
		"backend", pv_aes_name(runtime->node->aes),
		"received", (json_int_t)received(&sum),
		"forwarded", (json_int_t)forwarded(&sum),
		"forwarded_to_lan", (json_int_t)sum.verdict[PV_DELIVER],
		"dropped", dropped_json(&sum, &ret),
		"invalid_by_previous_hop", invalid_json(runtime, &ret),
		"missed_by_ports", (json_int_t)missed(runtime),
		"feedback",
			"received", (json_int_t)sum.verdict[PV_CONSUMED],
			"made", (json_int_t)sum.feedback_made,
			"unsent", (json_int_t)sum.feedback_unsent,
		"host",
			"received", (json_int_t)sum.host_received,
			"sent", (json_int_t)sum.host_sent,
			"unsent", (json_int_t)sum.host_unsent,
		"control", traffic_json(&sum.control),
		"hellos", traffic_json(&sum.hellos),
		"probes", traffic_json(&sum.probes),
		"setup", setup_json(runtime, &ret),
		"fragmented", (json_int_t)sum.fragmented,
		"workers", workers,
		"paths", paths_json(runtime, &ret),
		"protocols", protocols_json(runtime, &ret));
	/* clang-format on */
	if (log != NULL)
		failed = json_object_set_new(
			root, "audit_log",
			json_pack("{s:I, s:I}", "records", (json_int_t)pv_audit_log_last(log),
				  "overwritten", (json_int_t)pv_audit_log_overwritten(log)));
	if (runtime->pace != NULL)
		failed |= json_object_update_new(
			root, json_pack("{s:s, s:b, s:f}", "pace", runtime->pace, "depends_on_pace",
					runtime->depends_on_pace, "paced_seconds",
					(double)runtime->paced_ns / PV_NS_PER_S));
	failed |= json_object_set_new(root, "links", links_json(runtime, &ret));
	if (runtime->node->state.settings.has_service)
		failed |= json_object_set_new(root, "service", service_json(&sum.service));
	return pv_json_unless(root, ret | failed);
}
