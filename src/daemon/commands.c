/* SPDX-License-Identifier: BSD-3-Clause */
/* Answers the commands of the control socket, which docs/reference/control-socket.md lists. */
#include <stdlib.h>

#include "daemon/commands.h"
#include "provision/session_file.h"

static json_t *refusal(const char *why)
{
	return json_pack("{s:o}", "error", pv_json_message(why));
}

static json_t *record_json(const struct pv_runtime *runtime, const struct pv_trace_record *record)
{
	const struct pv_port_config *ports = &runtime->config->port_config;
	const struct pv_protocol *protocol = runtime->node->state.protocols[record->protocol];
	const struct pv_session *session =
		pv_snapshot_session(&runtime->node->state, record->session);

	/* clang-format off */
	return json_pack("{s:I, s:i, s:s, s:i, s:s?, s:s?, s:s?, s:s?, s:s?}",
		"time_ns", (json_int_t)record->time_ns,
		"worker", (int)record->worker,
		"verdict", pv_verdict_name(record->verdict),
		"bytes", (int)record->len,
		"protocol", protocol != NULL ? protocol->name : NULL,
		"path", session != NULL ? session->name : NULL,
		"from", record->leaving ? NULL : pv_port_config_peer(ports, record->interface),
		"to", record->leaving ? pv_port_config_peer(ports, record->interface) : NULL,
		"port", record->port != PV_NO_PORT ? ports->ports[record->port].name : NULL);
	/* clang-format on */
}

/* Takes the trace's unread records, and returns them as an array, or NULL if memory runs out. */
static json_t *read_trace(const struct pv_runtime *runtime)
{
	struct pv_trace_record record;
	json_t *list = json_array();
	int ret = 0;

	while (pv_trace_read(runtime->trace, &record))
		ret |= json_array_append_new(list, record_json(runtime, &record));
	return pv_json_unless(list, ret);
}

/* Answers "start_trace", "read_trace" and "stop_trace". Only the latest trace can be read. */
static json_t *answer_trace(struct pv_commands *commands, json_t *request, const char *command)
{
	const struct pv_runtime *runtime = commands->runtime;
	json_int_t count = 0, trace = 0;
	int drops = 0;

	if (json_unpack(request, "{s?I, s?b, s?I}", "count", &count, "drops", &drops, "trace",
			&trace) < 0 ||
	    count < 0 || count > PV_TRACE_MAX_PACKETS)
		return refusal("an argument of the trace is wrong");
	if (strcmp(command, "start_trace") == 0) {
		pv_trace_start(runtime->trace, (unsigned int)count, drops);
		return json_pack("{s:I}", "trace", ++commands->trace);
	}
	if (trace != commands->trace)
		return refusal("another trace has taken the place of this one");
	if (strcmp(command, "stop_trace") == 0)
		pv_trace_stop(runtime->trace);
	return json_pack("{s:o}", "packets", read_trace(runtime));
}

/* Returns the answer to "fetch_keys", which holds @message in hexadecimal. */
static json_t *keys_json(const uint8_t *message, size_t len)
{
	char *text = malloc(2 * len + 1);
	json_t *answer =
		json_pack("{s:s}", "answer",
			  text != NULL ? sodium_bin2hex(text, 2 * len + 1, message, len) : NULL);

	free(text);
	return answer;
}

/* Answers "fetch_keys", which a client repeats while the agent's request is pending. */
static json_t *answer_fetch(const struct pv_runtime *runtime, json_t *request)
{
	struct pv_error error;
	struct pv_params params;
	const struct pv_key_fetch *fetch = &runtime->live->agent->exchange.fetch;
	struct pv_path path;
	int ret = pv_session_record_path(json_object_get(request, "path"),
					 &runtime->config->network, &path, &params, &error);

	if (ret == 0)
		ret = pv_agent_fetch_keys(runtime->live->agent, &path,
					  pv_json_number(request, "epoch"),
					  pv_clock_ns(CLOCK_REALTIME), &error);
	if (ret == -EAGAIN)
		return json_pack("{s:b}", "pending", true);
	if (ret == -ERANGE)
		return json_pack("{s:b, s:s}", "unanswered", true, "node", fetch->refuser);
	return ret == 0 ? keys_json(fetch->answer, fetch->answer_len) : refusal(error.message);
}

/* Answers "drain" and "undrain" with the state that follows. */
static json_t *answer_drain(const struct pv_runtime *runtime, bool draining)
{
	struct pv_error error;

	if (pv_agent_drain(runtime->live->agent, draining, pv_clock_ns(CLOCK_REALTIME), &error) < 0)
		return refusal(error.message);
	return pv_runtime_drain_status(runtime);
}

/* Answers "start_locate" and "read_locate". A client repeats either while it is pending. */
static json_t *answer_locate(const struct pv_runtime *runtime, json_t *request, bool start)
{
	struct pv_locator *locator = runtime->live->locator;
	json_int_t measurement = 0;
	int seconds = PV_LOCATE_SECONDS, ret;
	const char *path = "";
	struct pv_error error;
	json_t *reply = NULL;
	uint64_t serial;

	if (json_unpack(request, "{s?s, s?I}", "path", &path, "measurement", &measurement) < 0)
		return refusal("an argument of the measurement is wrong");
	if (json_object_get(request, "seconds") != NULL)
		seconds =
			(int)PV_MIN(pv_json_number(request, "seconds"), PV_LOCATE_MAX_SECONDS + 1);
	if (start)
		ret = pv_locator_start(locator, path, (unsigned int)seconds,
				       pv_clock_ns(CLOCK_REALTIME), &serial, &error);
	else
		ret = pv_locator_result(locator, (uint64_t)measurement, &reply, &error);
	if (ret < 0)
		return ret == -EAGAIN ? json_pack("{s:b}", "pending", true)
				      : refusal(error.message);
	return start ? json_pack("{s:I}", "measurement", (json_int_t)serial) : reply;
}

/* Answers "check_reload", for the given file or else the node's own. */
static json_t *answer_check(struct pv_reloader *reloader, json_t *request)
{
	const char *file = json_string_value(json_object_get(request, "file"));
	struct pv_error error;

	if (pv_reloader_check(reloader, file != NULL ? file : reloader->file, &error) == 0)
		return json_object();
	return json_pack("{s:o}", "obstacle", pv_json_message(error.message));
}

/* Answers any command that reads no file. The caller holds the runtime's lock. */
static json_t *answer(struct pv_commands *commands, json_t *request, const char *command)
{
	const struct pv_runtime *runtime = commands->runtime;

	if (strcmp(command, "status") == 0)
		return pv_runtime_status(runtime);
	if (strcmp(command, "stats") == 0)
		return pv_runtime_stats(runtime);
	if (strcmp(command, "start_trace") == 0 || strcmp(command, "read_trace") == 0 ||
	    strcmp(command, "stop_trace") == 0)
		return answer_trace(commands, request, command);
	if (strcmp(command, "start_locate") == 0 || strcmp(command, "read_locate") == 0)
		return answer_locate(runtime, request, strcmp(command, "start_locate") == 0);
	if (strcmp(command, "fetch_keys") == 0)
		return answer_fetch(runtime, request);
	if (strcmp(command, "drain") == 0 || strcmp(command, "undrain") == 0)
		return answer_drain(runtime, strcmp(command, "drain") == 0);
	if (strcmp(command, "read_drain") == 0)
		return pv_runtime_drain_status(runtime);
	return refusal("this node has no such command");
}

json_t *pv_commands_answer(struct pv_commands *commands, json_t *request)
{
	const char *command = pv_json_text(request, "command");
	struct pv_error error;
	json_t *reply;

	if (pv_json_number(request, "version") != PV_CONTROL_VERSION)
		return refusal("a request is a JSON object with \"version\": 1");
	if (strcmp(command, "reload") == 0)
		return pv_reloader_reload(commands->reloader, &error) == 0 ? json_object()
									   : refusal(error.message);
	if (strcmp(command, "check_reload") == 0)
		return answer_check(commands->reloader, request);
	pv_runtime_lock(commands->runtime);
	reply = answer(commands, request, command);
	pv_runtime_unlock(commands->runtime);
	return reply;
}
