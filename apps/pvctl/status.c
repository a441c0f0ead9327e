/* SPDX-License-Identifier: BSD-3-Clause */
/* pvctl status: prints a running node's ports, links and paths. */
#include <stdlib.h>

#include "apps/common/report.h"
#include "apps/pvctl/client.h"
#include "apps/pvctl/commands.h"
#include "util/file.h"
#include "util/memory.h"

/*
 * Prints one path of a node's status: its session and state, any fallback or trouble and, if
 * @with_role, what the node is on it.
 */
static void print_path(const json_t *path, bool with_role)
{
	printf("  %s '%s' of %s: %s, hops %llu",
	       json_is_true(json_object_get(path, "backup")) ? "backup" : "path",
	       pv_json_text(path, "name"), pv_json_text(path, "source"),
	       pv_json_text(path, "protocol"), pv_json_number(path, "hops"));
	if (with_role)
		printf(", as its %s", pv_json_text(path, "role"));
	if (json_is_string(json_object_get(path, "set_up")))
		printf(", mtu %llu, good until %s, %s", pv_json_number(path, "mtu"),
		       pv_json_text(path, "good_until"), pv_json_text(path, "set_up"));
	else
		fputs(", no session", stdout);
	if (json_is_string(json_object_get(path, "state")))
		printf("; %s%s", pv_json_text(path, "state"),
		       json_is_true(json_object_get(path, "in_use")) ? ", in use" : "");
	if (pv_json_number(path, "loss_percent") != 0)
		printf(", loses %llu%%", pv_json_number(path, "loss_percent"));
	if (pv_json_number(path, "rtt_us") != 0)
		printf(", round trip %.2f ms", (double)pv_json_number(path, "rtt_us") / 1000);
	putchar('\n');
	if (json_is_string(json_object_get(path, "fallback")))
		printf("    falls back to version %llu of set-up, because of %s\n",
		       pv_json_number(path, "setup_version"), pv_json_text(path, "fallback"));
	if (json_is_string(json_object_get(path, "drained_by")))
		printf("    crosses %s, which is draining\n", pv_json_text(path, "drained_by"));
	if (json_is_string(json_object_get(path, "trouble")))
		printf("    %s\n", pv_json_text(path, "trouble"));
	pv_report_session_data(stdout, path);
}

/* Prints a link of the status. A node of release 0.1 gives only what is on the first line. */
static void print_link(const json_t *link)
{
	const json_t *endpoint = json_object_get(link, "endpoint");
	const json_t *offset = json_object_get(link, "clock_offset_us");

	if (json_is_true(json_object_get(link, "revoked"))) {
		printf("  link to %s: closed, since one of its ends is revoked\n",
		       pv_json_text(link, "peer"));
		return;
	}
	printf("  link to %s: %s on %s, next hop %s\n", pv_json_text(link, "peer"),
	       pv_json_text(link, "encapsulation"), pv_json_text(link, "port"),
	       json_is_null(json_object_get(link, "next_hop_mac"))
		       ? "does not answer"
		       : pv_json_text(link, "next_hop_mac"));
	if (offset == NULL)
		return;
	printf("    mtu %llu", pv_json_number(link, "mtu"));
	if (json_is_object(endpoint))
		printf(", at %s port %llu", pv_json_text(endpoint, "address"),
		       pv_json_number(endpoint, "port"));
	else if (json_is_true(json_object_get(link, "peer_roams")))
		fputs(", address unknown", stdout);
	if (json_is_integer(offset))
		printf(", round trip %.2f ms, clock offset %+.3f s\n",
		       (double)pv_json_number(link, "rtt_us") / 1e3,
		       (double)json_integer_value(offset) / 1e6);
	else
		puts(", no answer to hellos");
}

/* Prints which network file a node runs on. A node of release 0.1 does not tell. */
static void print_network(const json_t *status)
{
	json_t *name;
	size_t i;

	if (json_is_string(json_object_get(status, "network_digest")))
		printf("  network digest %s\n", pv_json_text(status, "network_digest"));
	json_array_foreach(json_object_get(status, "revoked_nodes"), i, name)
		printf("    %s is revoked\n", json_string_value(name));
	if (json_is_string(json_object_get(status, "reload_error")))
		printf("  the last reload FAILED, so the old network and settings are still live\n    %s\n",
		       pv_json_text(status, "reload_error"));
}

static void print_evidence(const json_t *evidence)
{
	if (json_is_string(json_object_get(evidence, "trouble")))
		printf("  evidence is NOT being written: %s\n", pv_json_text(evidence, "trouble"));
	if (json_is_string(json_object_get(evidence, "written_until")))
		printf("  evidence is written up to %s\n", pv_json_text(evidence, "written_until"));
	if (pv_json_number(evidence, "lost_records") != 0)
		printf("    %llu records are lost\n", pv_json_number(evidence, "lost_records"));
}

/* Returns the roles in a node's @status as text. Release 0.1 has only the field "role". */
static const char *roles_of(char text[PV_ROLES_TEXT_SIZE], const json_t *status)
{
	unsigned int roles = 0;
	struct pv_error ignored;
	enum pv_role role;
	json_t *each;
	size_t i;

	json_array_foreach(json_object_get(status, "roles"), i, each)
		if (json_is_string(each) &&
		    pv_parse_role(json_string_value(each), &role, &ignored) == 0)
			roles |= PV_ROLE_BIT(role);
	return roles != 0 ? pv_format_roles(text, roles) : pv_json_text(status, "role");
}

static void print_side(const json_t *side)
{
	printf("  appliance on %s", pv_json_text(side, "port"));
	if (pv_json_number(side, "vlan") != 0)
		printf(", vlan %llu", pv_json_number(side, "vlan"));
	puts(json_is_true(json_object_get(side, "alive")) ? ": alive" : ": no sign of life");
}

/* Prints how far a router has been drained, unless it is serving or is of release 0.1. */
static void print_drain(const json_t *drain)
{
	if (drain == NULL || strcmp(pv_json_text(drain, "state"), "serving") == 0)
		return;
	printf("  it is %s; pvctl drain --undo ends that\n", pv_json_text(drain, "state"));
	client_print_remaining(drain, "    ");
}

/* Prints a node's answer to "status" as text: the node, stuck workers, ports, links and paths. */
static void print_status(const json_t *status)
{
	const unsigned long long workers = pv_json_number(status, "workers");
	char roles[PV_ROLES_TEXT_SIZE];
	json_t *each;
	size_t i;

	printf("%s: a %s, up for %llu s on %llu core%s; pathval %s with the %s back end\n",
	       pv_json_text(status, "node"), roles_of(roles, status),
	       pv_json_number(status, "uptime_s"), workers, workers == 1 ? "" : "s",
	       pv_json_text(status, "release"), pv_json_text(status, "backend"));
	print_network(status);
	print_drain(json_object_get(status, "drain"));
	print_evidence(json_object_get(status, "evidence"));
	json_array_foreach(json_object_get(status, "stuck_workers"), i, each)
		printf("  worker %lld is stuck\n", json_integer_value(each));
	json_array_foreach(json_object_get(status, "ports"), i, each) {
		printf("  port %s: %s, %s, mtu %llu, queues %llu%s\n", pv_json_text(each, "name"),
		       json_is_true(json_object_get(each, "up")) ? "up" : "down",
		       pv_json_text(each, "mac"), pv_json_number(each, "mtu"),
		       pv_json_number(each, "queues"),
		       json_is_true(json_object_get(each, "hands_off")) ? ", spread in software"
									: "");
		if (json_is_string(json_object_get(each, "trouble")))
			printf("    %s\n", pv_json_text(each, "trouble"));
	}
	json_array_foreach(json_object_get(status, "links"), i, each)
		print_link(each);
	json_array_foreach(json_object_get(status, "sides"), i, each)
		print_side(each);
	json_array_foreach(json_object_get(status, "paths"), i, each)
		print_path(each, json_array_size(json_object_get(status, "roles")) > 1);
}

/* Says so if the network file that @node_file names is not the one that the node has loaded. */
static void compare_with_disk(const json_t *status, const char *node_file)
{
	char digest[PV_DIGEST_TEXT_SIZE], *file, *text;
	struct pv_error ignored;
	struct pv_digest found;
	struct pv_doc doc;
	size_t len;

	pv_doc_open(&doc, PV_NO_FILES, node_file, &ignored);
	file = pv_config_network_file(&doc);
	if (pv_doc_close(&doc) == 0 && file != NULL &&
	    json_object_get(status, "network_digest") != NULL &&
	    pv_file_read(file, PV_FILE_TYPED, &text, &len, &ignored) == 0) {
		found = pv_text_digest((struct pv_span){ (const uint8_t *)text, len });
		pv_secret_free(text);
		if (strcmp(pv_format_digest(digest, &found),
			   pv_json_text(status, "network_digest")) != 0)
			printf("  %s has changed since the node loaded it; run pvctl reload\n",
			       file);
	}
	free(file);
}

int pvctl_status(int argc, char **argv)
{
	static const char help[] =
		"Usage: pvctl status NODE [--json]\n"
		"Shows a running node's ports, links and paths, and the digest of its network file.\n\n" CLIENT_NODE_HELP
		"\nExample:\n  sudo pvctl status /etc/pathval/firewall.yaml\n";
	static const struct option options[] = { CLIENT_NODE_OPTIONS, PV_CLI_END };
	struct client client;
	struct pv_error error;
	json_t *status = client_parse(argc, argv, options, help, &client, &error) == 0
				 ? client_ask(&client, "status", &error)
				 : NULL;
	const int ret = status != NULL ? 0 : -EIO;

	if (ret == 0 && client.json)
		pv_report_json(stdout, status, false);
	else if (ret == 0)
		print_status(status);
	if (ret == 0 && !client.json && optind < argc)
		compare_with_disk(status, argv[optind]);
	json_decref(status);
	return client_finish(&client, ret, &error);
}
