/* SPDX-License-Identifier: BSD-3-Clause */
#include <inttypes.h>
#include <jansson.h>

#include "stats.h"
#include "worker.h"

#define FORMAT_VERSION 1

/* Feedback that ends here is counted apart, so that received = forwarded + dropped. */
static uint64_t received(const struct pv_counters *counters)
{
	return counters->received - counters->verdict[PV_CONSUMED];
}

static uint64_t forwarded(const struct pv_counters *counters)
{
	return counters->verdict[PV_FORWARD] + counters->verdict[PV_DELIVER];
}

static uint64_t pending(const struct pv_session_counters *counters)
{
	return counters->sent - counters->confirmed - counters->mismatched - counters->timed_out -
	       counters->evicted;
}

/* Sets @ret to non-zero if memory runs out. jansson takes NULL for any argument. */
static void set_count(json_t *object, const char *key, uint64_t count, int *ret)
{
	*ret |= json_object_set_new(object, key, json_integer((json_int_t)count));
}

static bool has_errors(const struct pv_session *session)
{
	return (session->protocol->kinds & PV_KIND_BIT(PV_KIND_ERROR)) != 0;
}

static void set_by_hop(json_t *object, const char *key, const struct pv_session *session,
		       const struct pv_session_counters *counters, int *ret)
{
	json_t *list = json_array();

	for (size_t hop = 0; hop < session->hops; hop++)
		*ret |= json_array_append_new(list,
					      json_integer((json_int_t)counters->by_hop[hop]));
	*ret |= json_object_set_new(object, key, list);
}

static json_t *session_json(const struct pv_session *session,
			    const struct pv_session_counters *counters, int *ret)
{
	json_t *json = json_pack("{s:s, s:s, s:s}", "source", session->source, "name",
				 session->name, "protocol", session->protocol->name);

	set_count(json, "sent", counters->sent, ret);
	if (has_errors(session)) {
		set_count(json, "errors", counters->errors, ret);
		set_by_hop(json, "errors_by_hop", session, counters, ret);
		*ret |= json_object_set_new(
			json, "last_error",
			counters->errors != 0 ? json_string(pv_verdict_name(counters->last_error))
					      : json_null());
	}
	if (session->receipt_len == 0)
		return json;
	set_count(json, "confirmed", counters->confirmed, ret);
	set_count(json, "mismatched", counters->mismatched, ret);
	set_count(json, "timed_out", counters->timed_out, ret);
	set_count(json, "evicted", counters->evicted, ret);
	set_count(json, "pending", pending(counters), ret);
	set_count(json, "unmatched_receipts", counters->unmatched, ret);
	set_count(json, "unsent_receipts", counters->unreported, ret);
	set_by_hop(json, "missing_hop", session, counters, ret);
	return json;
}

static json_t *protocols_json(const struct pv_worker *worker, int *ret)
{
	json_t *json = json_object();

	for (size_t id = 0; id < PV_PROTOCOL_IDS; id++) {
		const struct pv_engine *engine = worker->engines[id];
		json_t *own;

		if (engine == NULL || engine->protocol->n_counters == 0)
			continue;
		own = json_object();
		for (unsigned int i = 0; i < engine->protocol->n_counters; i++)
			set_count(own, engine->protocol->counters[i], engine->counters[i], ret);
		*ret |= json_object_set_new(json, engine->protocol->name, own);
	}
	return json;
}

static json_t *invalid_json(const struct pv_loop *loop, int *ret)
{
	json_t *json = json_object();
	struct pv_previous_hop hop;

	for (size_t i = 0; pv_loop_previous_hop(loop, i, &hop); i++)
		set_count(json, hop.name, hop.invalid, ret);
	return json;
}

int pv_stats_write_json(FILE *out, const char *name, const struct pv_loop *loop, uint64_t missed)
{
	const struct pv_counters *counters = pv_loop_counters(loop);
	const struct pv_worker *worker = pv_loop_worker(loop);
	json_t *root = json_pack("{s:i, s:s, s:s}", "version", FORMAT_VERSION, "node", name,
				 "backend", pv_aes_name(worker->aes));
	json_t *dropped = json_object(), *feedback = json_object(), *host = json_object(),
	       *paths = json_array(), *invalid, *protocols;
	const struct pv_audit_log *log = worker->node->audit_log;
	int ret = 0;

	for (size_t i = PV_DROP_FIRST; i < PV_VERDICTS; i++)
		if (counters->verdict[i] != 0)
			set_count(dropped, pv_verdict_name(i), counters->verdict[i], &ret);
	set_count(feedback, "received", counters->verdict[PV_CONSUMED], &ret);
	set_count(feedback, "made", counters->feedback_made, &ret);
	set_count(feedback, "unsent", counters->feedback_unsent, &ret);
	for (uint32_t i = 0; worker->node->settings.gateway && i < worker->node->n_sessions; i++) {
		json_t *path = session_json(worker->node->sessions[i], &worker->counters[i], &ret);

		ret |= json_array_append_new(paths, path);
	}

	set_count(host, "received", counters->host_received, &ret);
	set_count(host, "sent", counters->host_sent, &ret);
	set_count(host, "unsent", counters->host_unsent, &ret);

	set_count(root, "received", received(counters), &ret);
	set_count(root, "forwarded", forwarded(counters), &ret);
	set_count(root, "forwarded_to_lan", counters->verdict[PV_DELIVER], &ret);
	ret |= json_object_set_new(root, "dropped", dropped);
	invalid = invalid_json(loop, &ret);
	ret |= json_object_set_new(root, "invalid_by_previous_hop", invalid);
	set_count(root, "missed_by_ports", missed, &ret);
	ret |= json_object_set_new(root, "feedback", feedback);
	ret |= json_object_set_new(root, "host", host);
	set_count(root, "fragmented", counters->fragmented, &ret);
	ret |= json_object_set_new(root, "paths", paths);
	protocols = protocols_json(worker, &ret);
	ret |= json_object_set_new(root, "protocols", protocols);
	if (log != NULL)
		ret |= json_object_set_new(
			root, "audit_log",
			json_pack("{s:I, s:I}", "records", (json_int_t)pv_audit_log_last(log),
				  "overwritten", (json_int_t)pv_audit_log_overwritten(log)));
	if (ret == 0) {
		json_dumpf(root, out, JSON_INDENT(2)); /* the stream remembers a failure */
		fputc('\n', out);
	}
	json_decref(root);
	return ret == 0 ? 0 : -ENOMEM;
}

static void write_session(FILE *out, const struct pv_session *session,
			  const struct pv_session_counters *counters)
{
	fprintf(out, "  path '%s' of %s: sent %" PRIu64, session->name, session->source,
		counters->sent);
	if (session->receipt_len != 0)
		fprintf(out,
			", confirmed %" PRIu64 ", mismatched %" PRIu64 ", timed out %" PRIu64
			", evicted %" PRIu64 ", pending %" PRIu64,
			counters->confirmed, counters->mismatched, counters->timed_out,
			counters->evicted, pending(counters));
	if (counters->errors != 0)
		fprintf(out, ", errors %" PRIu64 " (the last for %s)", counters->errors,
			pv_verdict_name(counters->last_error));
	for (unsigned int hop = 0; hop < session->hops; hop++)
		if (counters->by_hop[hop] != 0)
			fprintf(out, ", %" PRIu64 " %s hop %u", counters->by_hop[hop],
				has_errors(session) ? "from" : "without", hop + 1);
	fputc('\n', out);
}

void pv_stats_write_text(FILE *out, const char *name, const struct pv_loop *loop, uint64_t missed)
{
	const struct pv_counters *counters = pv_loop_counters(loop);
	const struct pv_worker *worker = pv_loop_worker(loop);
	struct pv_previous_hop hop;

	fprintf(out, "%s: received %" PRIu64 ", forwarded %" PRIu64 ", dropped %" PRIu64 "\n", name,
		received(counters), forwarded(counters), received(counters) - forwarded(counters));
	for (size_t i = PV_DROP_FIRST; i < PV_VERDICTS; i++)
		if (counters->verdict[i] != 0)
			fprintf(out, "  %s: %" PRIu64 "\n", pv_verdict_name(i),
				counters->verdict[i]);
	for (size_t i = 0; pv_loop_previous_hop(loop, i, &hop); i++)
		if (hop.invalid != 0)
			fprintf(out, "  invalid from %s: %" PRIu64 "\n", hop.name, hop.invalid);
	if (missed != 0)
		fprintf(out, "  missed by the ports: %" PRIu64 "\n", missed);
	for (uint32_t i = 0; i < worker->node->n_sessions; i++)
		if (worker->counters[i].sent != 0)
			write_session(out, worker->node->sessions[i], &worker->counters[i]);
}
