/* SPDX-License-Identifier: BSD-3-Clause */
/* pvctl inspect: prints a capture's packets in their order, and what a node makes of each. */
#include <inttypes.h>
#include <stdlib.h>

#include "apps/common/cli.h"
#include "apps/common/report.h"
#include "apps/pvctl/commands.h"
#include "apps/pvctl/dissect.h"
#include "daemon/run.h"
#include "provision/open.h"

static const char help[] =
	"Usage: pvctl inspect [-c FILE] [--brief] [--json] [--udp-port N] CAPTURE\n"
	"Prints the headers of a capture's packets. With a node's file it also gives each one's\n"
	"verdict, as that node would in capture mode. It writes no file. Times are UTC.\n\n"
	"  -c, --config FILE  the node\n"
	"  --brief            one line for each packet\n"
	"  --json             one line of JSON for each\n"
	"  --udp-port N       a port that carries pathval, beside 7253 and those of the node's links\n\n"
	"Examples:\n"
	"  pvctl inspect 0.pcap\n"
	"  pvctl inspect -c lab/r1.yaml --brief 0.pcap\n";

struct inspection {
	struct udp_ports ports;
	bool brief;
	bool json;
	const struct pv_port_config *port_config;
	uint64_t read;
	uint64_t printed;
	json_t *waiting; /* packets by number, until all earlier ones have a verdict */
};

/* Returns the text that explains a drop reason, or NULL if @verdict is not a drop. */
static const char *meaning_of(enum pv_verdict verdict)
{
#define MEANING(id, name, meaning) [PV_DROP_##id] = (meaning),
	static const char *const meanings[PV_VERDICTS] = { PV_DROP_REASONS(MEANING) };
#undef MEANING

	return meanings[verdict];
}

/* Prints an indented line with @label and key=value for each string or integer in @object. */
static void print_members(const char *label, json_t *object)
{
	const char *key;
	json_t *value;

	printf("    %s", label);
	json_object_foreach(object, key, value) {
		if (json_is_string(value))
			printf(" %s=%s", key, json_string_value(value));
		else
			printf(" %s=%lld", key, json_integer_value(value));
	}
	putchar('\n');
}

/* Prints one line for @packet: its number, time, addresses, protocol and any verdict. */
static void print_summary(const json_t *packet)
{
	const uint64_t time_ns = pv_json_number(packet, "time_ns");
	const json_t *inner = json_object_get(packet, "inner");
	char time[PV_TIME_TEXT_SIZE];

	printf("%llu  %.19s.%06" PRIu64 "  ", pv_json_number(packet, "number"),
	       pv_format_time(time, time_ns), time_ns % PV_NS_PER_S / PV_NS_PER_US);
	if (json_object_get(packet, "from") != NULL)
		printf("%s > %s  ", pv_json_text(packet, "from"), pv_json_text(packet, "to"));
	if (json_is_string(json_object_get(packet, "protocol")))
		printf("%s %s, hop %llu of %llu", pv_json_text(packet, "protocol"),
		       pv_json_text(packet, "kind"), pv_json_number(packet, "hop"),
		       pv_json_number(packet, "hops"));
	else if (json_object_get(packet, "hello") != NULL)
		printf("control, hello %s", pv_json_text(packet, "hello"));
	else if (json_object_get(packet, "kind") != NULL)
		fputs("control", stdout);
	else
		fputs(json_object_get(packet, "malformed") != NULL ? "pathval" : "not pathval",
		      stdout);
	if (inner != NULL)
		printf(": %s > %s, %llu bytes", pv_json_text(inner, "from"),
		       pv_json_text(inner, "to"), pv_json_number(packet, "payload_len"));
	if (json_object_get(packet, "malformed") != NULL)
		printf(" (%s)", pv_json_text(packet, "malformed"));
	if (json_object_get(packet, "verdict") != NULL)
		printf("  => %s", pv_json_text(packet, "verdict"));
	if (json_is_string(json_object_get(packet, "next")))
		printf(" to %s", pv_json_text(packet, "next"));
	if (json_is_string(json_object_get(packet, "reason")))
		printf(": %s", pv_json_text(packet, "reason"));
	putchar('\n');
}

/*
 * Prints @packet as a line of JSON, or as its summary followed, unless --brief is given, by its
 * header fields and payload.
 */
static void print_packet(const struct inspection *inspection, json_t *packet)
{
	json_t *fields;

	if (inspection->json) {
		pv_report_json(stdout, packet, true);
		return;
	}
	print_summary(packet);
	if (inspection->brief || json_object_get(packet, "fields") == NULL)
		return;
	print_members("header:", json_object_get(packet, "fields"));
	for (int at = 0; at <= PV_MAX_HOPS; at++) {
		char key[PV_NAME_SIZE], label[PV_NAME_SIZE];

		snprintf(key, sizeof(key), "%d", at);
		snprintf(label, sizeof(label), "hop %d:", at);
		fields = json_object_get(json_object_get(packet, "by_hop"), key);
		if (fields != NULL)
			print_members(label, fields);
	}
	if (pv_json_number(packet, "payload_len") != 0 &&
	    json_object_get(packet, "payload") != NULL)
		printf("    payload: %s\n", pv_json_text(packet, "payload"));
}

/*
 * Counts @record in inspection->read, and returns its decoded fields with that number, as a JSON
 * object that the caller owns.
 */
static json_t *describe(struct inspection *inspection, const struct pv_capture_record *record)
{
	json_t *packet =
		json_pack("{s:i, s:I}", "version", 1, "number", (json_int_t)++inspection->read);

	json_object_update_new(packet, dissect_record(record, &inspection->ports));
	return packet;
}

/* Prints the packets of the capture at @path, without a node and so without verdicts. */
static int inspect_alone(struct inspection *inspection, const char *path, struct pv_error *error)
{
	struct pv_capture_file *file = pv_capture_file_open(path, error);
	struct pv_capture_record record;
	int ret;

	if (file == NULL)
		return -EINVAL;
	while (!ferror(stdout) && pv_capture_file_next(file, &record)) {
		json_t *packet = describe(inspection, &record);

		print_packet(inspection, packet);
		json_decref(packet);
	}
	ret = pv_capture_file_result(file, error);
	if (ret > 0)
		pv_cli_log("warning: %s", error->message);
	pv_capture_file_close(file);
	return PV_MIN(ret, 0);
}

#define KEY_SIZE sizeof("4294967295")

/* Writes packet @number as a key of inspection->waiting, and returns @key. */
static const char *key_of(char key[KEY_SIZE], uint64_t number)
{
	snprintf(key, KEY_SIZE, "%" PRIu32, (uint32_t)number);
	return key;
}

/*
 * Decodes a packet as the node reads it, and keeps it until its verdict is known. It writes the
 * packet's number into @frame, where watch_verdict() finds it.
 */
static void watch_record(void *context, const struct pv_capture_record *record,
			 struct rte_mbuf *frame)
{
	struct inspection *inspection = context;
	json_t *packet = describe(inspection, record);
	char key[KEY_SIZE];

	frame->hash.usr = (uint32_t)inspection->read;
	json_object_set_new(inspection->waiting, key_of(key, inspection->read), packet);
}

/* Adds a packet's verdict, and prints the packets that no longer wait for an earlier one. */
static void watch_verdict(void *context, const struct rte_mbuf *frame,
			  const struct pv_trace_record *record)
{
	struct inspection *inspection = context;
	char key[KEY_SIZE];
	json_t *packet = json_object_get(inspection->waiting, key_of(key, frame->hash.usr));

	json_object_update_new(
		packet,
		json_pack("{s:s, s:s?, s:s?}", "verdict", pv_verdict_name(record->verdict),
			  "reason", meaning_of(record->verdict), "next",
			  record->verdict == PV_FORWARD
				  ? pv_port_config_peer(inspection->port_config, record->interface)
				  : NULL));
	while (packet = json_object_get(inspection->waiting, key_of(key, inspection->printed + 1)),
	       json_object_get(packet, "verdict") != NULL) {
		print_packet(inspection, packet);
		json_object_del(inspection->waiting, key);
		inspection->printed++;
	}
}

/*
 * Serves as the run's report callback, but prints nothing. Returns 0 if every packet that was read
 * has been printed, and else -ENOMEM, since only a failed allocation loses one.
 */
static int check_all_printed(const struct pv_run *run, const struct pv_runtime *runtime,
			     struct pv_error *error)
{
	const struct inspection *inspection = run->context;

	(void)runtime;
	return inspection->printed == inspection->read ? 0 : pv_fail_memory(error);
}

/* Runs the node of @node_file on the capture, and prints each packet with its verdict. */
static int inspect_at_node(struct inspection *inspection, const char *path, const char *node_file,
			   struct pv_error *error)
{
	static const volatile sig_atomic_t never;
	struct pv_run run = { .config = pv_config_load(node_file, error),
			      .stop = &never,
			      .log = pv_cli_log,
			      .report = check_all_printed,
			      .watch_record = watch_record,
			      .watch_verdict = watch_verdict,
			      .context = inspection };
	int ret = -EINVAL;

	if (run.config != NULL) {
		/* No packet leaves, so a router can show its verdicts without its appliance. */
		run.config->port_config.service = (struct pv_service_config){ 0 };
		run.config->settings.grows_with_load = true;
		ret = pv_config_open(run.config, 0, &run.node, error);
	}
	if (ret == 0) {
		/* A node with several roles judges what comes from its links, in all of them. */
		run.role = __builtin_popcount(run.config->roles) == 1
				   ? pv_config_first_role(run.config)
				   : PV_ROLE_DESTINATION;
		inspection->port_config = &run.config->port_config;
		for (size_t i = 0; i < inspection->port_config->n_links; i++)
			udp_ports_add(&inspection->ports,
				      inspection->port_config->links[i].form.udp_port);
		/* Inspecting must not change the node's audit log, so use one in memory. */
		free(run.node->audit_file);
		run.node->audit_file = NULL;
		inspection->waiting = json_object();
		ret = pv_run_capture(&run, path, "/dev/null", error);
		json_decref(inspection->waiting);
	}
	pv_node_free(run.node);
	pv_config_free(run.config);
	return ret;
}

/* Runs pvctl inspect, with verdicts if --config names a node. Returns the exit status. */
int pvctl_inspect(int argc, char **argv)
{
	static const struct option options[] = {
		{ "config", required_argument, NULL, 'c' },
		{ "brief", no_argument, NULL, 'b' },
		{ "json", no_argument, NULL, 'j' },
		{ "udp-port", required_argument, NULL, 'u' },
		PV_CLI_END,
	};
	struct inspection inspection = { .brief = false };
	const char *node_file = NULL;
	struct pv_error error;
	int option;

	udp_ports_add(&inspection.ports, PV_DEFAULT_UDP_PORT);
	while ((option = pv_cli_next(argc, argv, options, help)) != -1) {
		node_file = option == 'c' ? optarg : node_file;
		inspection.brief |= option == 'b';
		inspection.json |= option == 'j';
		if (option == 'u')
			udp_ports_add(&inspection.ports,
				      (uint16_t)pv_cli_number("--udp-port", 1, UINT16_MAX));
	}
	if (optind != argc - 1)
		pv_cli_misuse("name one capture, or - for standard input");
	return pv_cli_status(node_file != NULL
				     ? inspect_at_node(&inspection, argv[optind], node_file, &error)
				     : inspect_alone(&inspection, argv[optind], &error),
			     &error);
}
