/* SPDX-License-Identifier: BSD-3-Clause */
/* pvctl report: verifies the nodes' evidence, and prints what it says as text, JSON or CSV. */
#include <stdlib.h>

#include "apps/common/cli.h"
#include "apps/pvctl/commands.h"
#include "evidence/report.h"
#include "util/csv.h"

static const char help[] =
	"Usage: pvctl report --network FILE FOLDER... [--from T] [--to T] [--prefix P]\n"
	"                    [--must-pass NODE] [--json | --csv]\n"
	"Verifies the records of evidence in the folders and below them, sets the nodes' counts\n"
	"side by side, and lists the gaps. It needs no secret. It exits with 1 if a record is bad,\n"
	"if there is none, if the total is not exact, or if the claim does not hold.\n\n"
	"  --network FILE    the network file, for the public keys; repeat it to add older ones\n"
	"  --from T          the start of the period, as 2030-01-31 or 2030-01-31T12:00:00Z\n"
	"  --to T            its end, which is not included\n"
	"  --prefix P        only packets from or to this inner prefix; it may be repeated\n"
	"  --must-pass NODE  claim that all those packets have passed this node\n"
	"  --json            print the report as JSON\n"
	"  --csv             print it as CSV\n\n"
	"Examples:\n"
	"  pvctl report --network network.yaml evidence\n"
	"  pvctl report --network network.yaml office firewall datacenter \\\n"
	"      --from 2030-01-29 --to 2030-01-30 --prefix 10.1.5.0/24 --must-pass firewall\n";

#define FOR_EACH(item, object, key)                                                      \
	for (size_t item##_at = 0;                                                       \
	     ((item) = json_array_get(json_object_get(object, key), item##_at)) != NULL; \
	     item##_at++)

static bool is_set(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

/* Prints the strings in the list @key of @object, with @separator between them. */
static void print_list(const json_t *object, const char *key, const char *separator)
{
	const json_t *item;

	FOR_EACH(item, object, key)
	printf("%s%s", item_at != 0 ? separator : "", json_string_value(item));
}

static void print_node(const json_t *node)
{
	const json_t *digest;

	printf("%s (id %llu): ", pv_json_text(node, "name"), pv_json_number(node, "id"));
	if (pv_json_number(node, "records") == 0) {
		puts("no records of this period");
		return;
	}
	printf("%llu records from %s to %s\n", pv_json_number(node, "records"),
	       pv_json_text(node, "from"), pv_json_text(node, "to"));
	FOR_EACH(digest, node, "network_digests")
	printf("  network digest %s\n", json_string_value(digest));
	FOR_EACH(digest, node, "policy_digests")
	printf("  policy digest  %s\n", json_string_value(digest));
	if (is_set(node, "revoked"))
		puts("  its key is REVOKED, and whoever has that key can have written these records");
	if (!is_set(node, "stopped"))
		puts("  its records end without a stop: it is running or was killed, or they are cut off");
	if (pv_json_number(node, "pathless_packets") != 0)
		printf("  it passed %llu packets on paths that no gateway's records name\n",
		       pv_json_number(node, "pathless_packets"));
	if (pv_json_number(node, "pathless_refused_packets") != 0)
		printf("  it refused %llu packets of no known path\n",
		       pv_json_number(node, "pathless_refused_packets"));
	if (pv_json_number(node, "uncounted_packets") != 0)
		printf("  it had no room to record the paths of %llu packets\n",
		       pv_json_number(node, "uncounted_packets"));
}

/* Prints a row of the table, with a column for each node of the @path. */
static void print_row(const json_t *path, const char *label, const char *key, const char *doubt)
{
	const json_t *count;

	printf("  %-16s", label);
	FOR_EACH(count, path, "counts")
	{
		const json_t *value = json_object_get(count, key);
		const int width = (int)PV_MAX(strlen(pv_json_text(count, "node")), 16);
		const unsigned long long least = pv_json_number(count, key);
		char text[PV_NAME_SIZE];

		if (!json_is_integer(value))
			snprintf(text, sizeof(text), "%s",
				 json_is_string(value) ? json_string_value(value) : "unknown");
		else if (pv_json_number(count, doubt) == 0)
			snprintf(text, sizeof(text), "%llu", least);
		else if (strstr(key, "packets") != NULL)
			snprintf(text, sizeof(text), "%llu to %llu", least,
				 least + pv_json_number(count, doubt));
		else
			snprintf(text, sizeof(text), "%llu or more", least);
		printf("  %*s", width, text);
	}
	putchar('\n');
}

static void print_path(const json_t *path)
{
	const char *name;
	json_t *value;

	printf("\npath '%s' of %s, %s: ", pv_json_text(path, "name"), pv_json_text(path, "source"),
	       pv_json_text(path, "direction"));
	print_list(path, "nodes",
		   strcmp(pv_json_text(path, "direction"), "forward") == 0 ? " > " : " < ");
	printf(" in %s", pv_json_text(path, "protocol"));
	json_object_foreach(json_object_get(path, "options"), name, value)
		printf(" %s=%s", name, json_string_value(value));
	putchar('\n');
	print_row(path, "", "node", "");
	print_row(path, "", "role", "");
	print_row(path, "packets", "packets", "undecided_packets");
	print_row(path, "bytes", "bytes", "undecided_packets");
	print_row(path, "refused packets", "refused_packets", "undecided_refused_packets");
	print_row(path, "refused bytes", "refused_bytes", "undecided_refused_packets");
}

static void print_faults(const json_t *report)
{
	const unsigned long long unlisted = pv_json_number(report, "problem_count") -
					    json_array_size(json_object_get(report, "problems"));
	const json_t *item;

	FOR_EACH(item, report, "absent")
	printf("absent: %s is on these paths, and none of its records of the period was given\n",
	       json_string_value(item));
	FOR_EACH(item, report, "gaps")
	printf("gap: %s from %s to %s (%s)\n", pv_json_text(item, "node"),
	       pv_json_text(item, "from"), pv_json_text(item, "to"), pv_json_text(item, "reason"));
	FOR_EACH(item, report, "torn")
	printf("note: %s:%llu: %s\n", pv_json_text(item, "file"), pv_json_number(item, "line"),
	       pv_json_text(item, "message"));
	FOR_EACH(item, report, "problems")
	printf("BAD: %s:%llu: %s\n", pv_json_text(item, "file"), pv_json_number(item, "line"),
	       pv_json_text(item, "message"));
	if (unlisted != 0)
		printf("BAD: and %llu more\n", unlisted);
}

static void print_text(const json_t *report)
{
	const json_t *claim = json_object_get(report, "claim"), *item;

	FOR_EACH(item, report, "nodes")
	print_node(item);
	FOR_EACH(item, report, "paths")
	print_path(item);
	putchar('\n');
	print_faults(report);
	printf("%s%llu packets with %llu bytes", is_set(report, "exact") ? "" : "at least ",
	       pv_json_number(report, "packets"), pv_json_number(report, "bytes"));
	if (json_array_size(json_object_get(report, "prefixes")) != 0)
		fputs(" from or to ", stdout);
	print_list(report, "prefixes", ", ");
	printf(" were validated by their receivers, and %llu refused\n",
	       pv_json_number(report, "refused_packets"));
	if (is_set(claim, "holds"))
		printf("the claim holds: by the signed word of these nodes, they all passed %s\n",
		       pv_json_text(claim, "must_pass"));
	else if (json_is_object(claim))
		printf("the claim that all passed %s does NOT hold:\n",
		       pv_json_text(claim, "must_pass"));
	FOR_EACH(item, claim, "objections")
	printf("  %s\n", json_string_value(item));
}

/* Prints a line of @type from the fields of @first and @second, or the heading if @type is NULL. */
static void print_csv_line(const char *type, const json_t *first, const json_t *second)
{
	/* clang-format off */
	static const char *const columns[] = {
		"source", "name", "direction", "protocol", "node", "role", "packets", "bytes",
		"undecided_packets", "refused_packets", "refused_bytes", "from", "to", "reason",
		"file", "line", "message",
	};
	/* clang-format on */

	fputs(type != NULL ? type : "type", stdout);
	for (size_t i = 0; i < PV_COUNT(columns); i++) {
		const json_t *value = json_object_get(first, columns[i]);

		value = value != NULL ? value : json_object_get(second, columns[i]);
		printf(",%s", type != NULL ? "" : i == 1 ? "path" : columns[i]);
		pv_csv_value(stdout, value);
	}
	putchar('\n');
}

/* Prints a line of @type with the fields in @fields, which it frees. */
static void print_csv_remark(const char *type, json_t *fields)
{
	print_csv_line(type, fields, NULL);
	json_decref(fields);
}

static void print_csv(const json_t *report)
{
	const json_t *claim = json_object_get(report, "claim"), *item, *count;

	print_csv_line(NULL, NULL, NULL);
	FOR_EACH(item, report, "paths")
	FOR_EACH(count, item, "counts")
	print_csv_line("count", item, count);
	print_csv_line("total", report, NULL);
	FOR_EACH(item, report, "nodes")
	if (is_set(item, "revoked"))
		print_csv_remark("revoked", json_pack("{s:s}", "node", pv_json_text(item, "name")));
	FOR_EACH(item, report, "absent")
	print_csv_remark("absent", json_pack("{s:O}", "node", item));
	FOR_EACH(item, report, "gaps")
	print_csv_line("gap", item, NULL);
	FOR_EACH(item, report, "problems")
	print_csv_line("problem", item, NULL);
	if (json_is_object(claim))
		print_csv_remark("claim",
				 json_pack("{s:s, s:s}", "node", pv_json_text(claim, "must_pass"),
					   "message",
					   is_set(claim, "holds") ? "holds" : "does not hold"));
	FOR_EACH(item, claim, "objections")
	print_csv_remark("objection", json_pack("{s:O}", "message", item));
}

/* Fails with the first reason why @report is not in order. */
static int check_outcome(const json_t *report, struct pv_error *error)
{
	if (pv_json_number(report, "problem_count") != 0)
		return pv_fail(error, EINVAL, "some records are bad or missing");
	if (pv_json_number(report, "records") == 0)
		return pv_fail(error, ENOENT, "there is no record%s; check the folders%s",
			       json_array_size(json_object_get(report, "nodes")) != 0
				       ? " of this period"
				       : " in a file named *.jsonl",
			       json_array_size(json_object_get(report, "nodes")) != 0
				       ? ", --from and --to"
				       : "");
	if (pv_json_number(report, "undecided_packets") != 0)
		return pv_fail(
			error, ERANGE,
			"the total is not exact, since --prefix cuts a range that %llu packets "
			"were counted in; ask for a prefix that the gateways have, and for the "
			"future add this one to their evidence_prefixes",
			pv_json_number(report, "undecided_packets"));
	if (!is_set(report, "exact"))
		return pv_fail(error, ERANGE,
			       "the total is not exact, since a node had no room for some counts; "
			       "raise its max_sessions");
	return is_set(report, "ok") ? 0 : pv_fail(error, EPERM, "the claim does not hold");
}

struct arguments {
	struct pv_query query;
	struct pv_network *networks; /* each has room for all arguments */
	const char **files;
	size_t n_files;
	struct pv_prefix *prefixes;
	const char *must_pass;
	int format; /* the letter of the option, or 0 */
};

static uint64_t time_argument(const char *option)
{
	struct pv_error error;
	uint64_t time_ns;

	if (pv_parse_time(optarg, &time_ns, &error) < 0)
		pv_cli_misuse("%s: %s", option, error.message);
	return time_ns / PV_NS_PER_MS;
}

static void parse_arguments(struct arguments *args, int argc, char **argv)
{
	static const struct option options[] = { { "network", required_argument, NULL, 'n' },
						 { "from", required_argument, NULL, 'f' },
						 { "to", required_argument, NULL, 't' },
						 { "prefix", required_argument, NULL, 'p' },
						 { "must-pass", required_argument, NULL, 'm' },
						 { "json", no_argument, NULL, 'j' },
						 { "csv", no_argument, NULL, 'c' },
						 PV_CLI_END };
	struct pv_query *query = &args->query;
	struct pv_error error;

	for (int option; (option = pv_cli_next(argc, argv, options, help)) != -1;) {
		switch (option) {
		case 'n':
			args->files[args->n_files++] = optarg;
			break;
		case 'f':
			query->from_ms = time_argument("--from");
			query->from_ms += query->from_ms == 0; /* which would leave it open */
			break;
		case 't':
			query->to_ms = time_argument("--to");
			break;
		case 'p':
			if (pv_parse_prefix(optarg, &args->prefixes[query->n_prefixes++], &error) <
			    0)
				pv_cli_misuse("--prefix: %s", error.message);
			break;
		case 'm':
			if (args->must_pass != NULL)
				pv_cli_misuse("--must-pass takes one node; make a report for each");
			args->must_pass = optarg;
			break;
		default:
			if (args->format != 0 && args->format != option)
				pv_cli_misuse("give either --json or --csv");
			args->format = option;
		}
	}
	if (args->n_files == 0)
		pv_cli_misuse("name the network file with --network");
	if (optind == argc)
		pv_cli_misuse("name the folders that have the records");
	if (query->from_ms >= query->to_ms)
		pv_cli_misuse(
			"--to must be later than --from; one day is from its date to the next");
}

static int run(struct arguments *args, char *const *folders, size_t n, struct pv_error *error)
{
	struct pv_query *query = &args->query;
	json_t *report;
	int ret = 0;

	query->networks = args->networks;
	query->prefixes = args->prefixes;
	for (; ret == 0 && query->n_networks < args->n_files; query->n_networks++)
		ret = pv_network_load(&args->networks[query->n_networks],
				      args->files[query->n_networks], NULL, error);
	if (ret < 0)
		return ret;
	if (args->must_pass != NULL &&
	    pv_network_node(args->must_pass, args->networks, &query->must_pass, error) < 0)
		return pv_fail_in(error, -ENOENT, "--must-pass");
	report = pv_report(query, folders, n, error);
	if (report == NULL)
		return -EIO;
	if (args->format == 'j') {
		json_dumpf(report, stdout, JSON_INDENT(2));
		putchar('\n');
	} else {
		(args->format == 'c' ? print_csv : print_text)(report);
	}
	ret = check_outcome(report, error);
	json_decref(report);
	return ret;
}

int pvctl_report(int argc, char **argv)
{
	struct arguments args = { .query.to_ms = UINT64_MAX,
				  .networks = calloc((size_t)argc, sizeof(*args.networks)),
				  .files = (const char **)calloc((size_t)argc, sizeof(*args.files)),
				  .prefixes = calloc((size_t)argc, sizeof(*args.prefixes)) };
	struct pv_error error;
	int ret = pv_fail_memory(&error);

	if (args.networks != NULL && args.files != NULL && args.prefixes != NULL) {
		parse_arguments(&args, argc, argv);
		ret = run(&args, argv + optind, (size_t)(argc - optind), &error);
	}
	for (size_t i = 0; i < args.query.n_networks; i++)
		pv_network_clear(&args.networks[i]);
	free(args.networks);
	free((void *)args.files);
	free(args.prefixes);
	return pv_cli_status(ret, &error);
}
