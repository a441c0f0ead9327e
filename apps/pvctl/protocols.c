/* SPDX-License-Identifier: BSD-3-Clause */
/* pvctl protocols: lists the protocols and their options. */
#include <stdio.h>

#include "apps/common/cli.h"
#include "apps/common/report.h"
#include "apps/pvctl/commands.h"
#include "config/options.h"
#include "protocols/list.h"
#include "util/json.h"

#define FORMAT_VERSION 1

static const char help[] =
	"Usage: pvctl protocols [--json]\n"
	"Lists the protocols. An option's first value is its default.\n\n"
	"  --json  print JSON, which also has each protocol's capabilities and counters\n\n"
	"Example:\n"
	"  pvctl protocols\n";

/* Prints a line with @option's name, its values with the default first, its scope and meaning. */
static void print_option(const struct pv_option *option)
{
	static const char *const scopes[] = { [PV_SCOPE_PATH] = "path",
					      [PV_SCOPE_NODE] = "node",
					      [PV_SCOPE_PATH | PV_SCOPE_NODE] = "path and node" };
	char text[3][PV_OPTION_TEXT_SIZE];

	printf("%12s   %s", "", option->name);
	if (option->words == NULL)
		printf("=%s|%s..%s", pv_option_text(text[0], option, option->preset),
		       pv_option_text(text[1], option, option->min),
		       pv_option_text(text[2], option, option->max));
	for (size_t i = 0; option->words != NULL && option->words[i] != NULL; i++)
		printf("%c%s", i == 0 ? '=' : '|', option->words[i]);
	printf(" (%s): %s\n", scopes[option->scopes], option->meaning);
}

/* Returns an array of the first @count of @names, or of those before a NULL. */
static json_t *names_json(const char *const *names, size_t count)
{
	json_t *list = json_array();
	int ret = 0;

	for (size_t i = 0; i < count && names[i] != NULL; i++)
		ret |= json_array_append_new(list, json_string(names[i]));
	return pv_json_unless(list, ret);
}

/* Describes @option. Its values are strings, in the form that files and --set take. */
static json_t *option_json(const struct pv_option *option)
{
	const bool number = option->words == NULL;
	char text[3][PV_OPTION_TEXT_SIZE];

	/* clang-format off */
	return json_pack("{s:s, s:s, s:b, s:b, s:s, s:o, s:s?, s:s?}",
		"name", option->name,
		"meaning", option->meaning,
		"path", (option->scopes & PV_SCOPE_PATH) != 0,
		"node", (option->scopes & PV_SCOPE_NODE) != 0,
		"default", pv_option_text(text[0], option, option->preset),
		"values", number ? json_null() : names_json(option->words, SIZE_MAX),
		"min", number ? pv_option_text(text[1], option, option->min) : NULL,
		"max", number ? pv_option_text(text[2], option, option->max) : NULL);
	/* clang-format on */
}

static json_t *capabilities_json(const struct pv_protocol *protocol)
{
	const struct {
		const char *name;
		bool has;
	} capabilities[] = {
		{ "stamped", protocol->stamped },
		{ "payload_unprotected", protocol->payload_unprotected },
		{ "binds_payload", protocol->binds_payload },
		{ "misses_skips", protocol->misses_skips },
		{ "routers_verify_nothing", protocol->routers_verify_nothing },
		{ "routers_hold_sessions", protocol->routers_hold_sessions },
		{ "has_tags", protocol->has_tags },
		{ "retroactive", protocol->retroactive },
		{ "slow", protocol->slow },
		{ "precomputes", protocol->precomputes },
		{ "forgeable", protocol->forgeable != NULL },
		{ "groups", protocol->format.group_size != NULL },
		{ "confirms", protocol->format.receipt_len != NULL },
		{ "sends_errors", (protocol->kinds & PV_KIND_BIT(PV_KIND_ERROR)) != 0 },
		{ "measurable", protocol->format.read_packet_id != NULL },
		{ "concludes", protocol->session.concludes },
	};
	json_t *json = json_object();
	int ret = 0;

	for (size_t i = 0; i < PV_COUNT(capabilities); i++)
		ret |= json_object_set_new(json, capabilities[i].name,
					   json_boolean(capabilities[i].has));
	return pv_json_unless(json, ret);
}

static json_t *protocol_json(const struct pv_protocol *protocol)
{
	json_t *options = json_array();
	int ret = 0;

	for (unsigned int i = 0; i < protocol->n_options; i++)
		ret |= json_array_append_new(options, option_json(&protocol->options[i]));
	/* clang-format off */
	return json_pack("{s:s, s:i, s:s%, s:s, s:o, s:o, s:o, s:o}",
		"name", protocol->name,
		"id", protocol->id,
		"family", protocol->name, strcspn(protocol->name, "-"),
		"summary", protocol->summary,
		"capabilities", capabilities_json(protocol),
		"options", pv_json_unless(options, ret),
		"counters", names_json(protocol->counters, protocol->n_counters),
		"session_counters", names_json(protocol->session.counters, protocol->session.n_counters));
	/* clang-format on */
}

/* Prints all protocols as JSON, and returns the exit status. */
static int print_json(void)
{
	const struct pv_protocol *protocol;
	json_t *list = json_array(), *root;
	struct pv_error error;
	int ret = 0;

	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++)
		ret |= json_array_append_new(list, protocol_json(protocol));
	root = json_pack("{s:i, s:o}", "version", FORMAT_VERSION, "protocols",
			 pv_json_unless(list, ret));
	if (root == NULL)
		return pv_cli_status(pv_fail_memory(&error), &error);
	pv_report_json(stdout, root, false);
	json_decref(root);
	return pv_cli_status(0, NULL);
}

/* Runs pvctl protocols: lists each protocol with its options. Returns the exit status. */
int pvctl_protocols(int argc, char **argv)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'j' }, PV_CLI_END };
	const struct pv_protocol *protocol;
	bool json = false;

	while (pv_cli_next(argc, argv, options, help) != -1)
		json = true;
	pv_cli_no_operands(argc, argv);
	if (json)
		return print_json();
	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++) {
		printf("%-12s %s\n", protocol->name, protocol->summary);
		for (unsigned int o = 0; o < protocol->n_options; o++)
			print_option(&protocol->options[o]);
	}
	return pv_cli_status(0, NULL);
}
