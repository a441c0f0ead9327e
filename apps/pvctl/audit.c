/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * pvctl audit: checks the records of an audit log with the routers' keys, and lists the strays,
 * which are the packets that left their path.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "apps/common/cli.h"
#include "apps/pvctl/commands.h"
#include "apps/pvctl/fetch_keys.h"
#include "provision/audit.h"
#include "provision/audited_paths.h"
#include "provision/local_nodes.h"

static const char help[] =
	"Usage: pvctl audit [--log FILE] [--json] GATEWAY-FILE [ROUTER-FILE]...\n"
	"Asks the routers for their keys in the gateway's name, and lists the logged packets that\n"
	"left their path. It exits with 1 if there are any, if a router gives no keys for\n"
	"some, or if it can check none.\n"
	"The running gateway asks them over the network, unless their files and keys are given.\n\n"
	"  --log FILE  another audit log than the gateway's own, such as the other end's\n"
	"  --json      print the result as JSON\n\n"
	"Examples:\n"
	"  sudo pvctl audit dst.yaml\n"
	"  pvctl audit --log dst.audit src.yaml r1.yaml r2.yaml\n";

/* One of the gateway's sessions. Its routers are asked for keys at its first record in the log. */
struct audited_session {
	json_t *record;
	struct pv_path path;
	struct pv_auditor auditor;
	struct key_fetcher fetcher;
	bool asked;
};

struct audit {
	struct pv_local_nodes local_nodes;
	json_t *sessions; /* from the session file, then from the list of audited paths */
	size_t n_provisioned;
	struct audited_session *audited_sessions;
	size_t n_audited;
	struct pv_audit_log *log;
	uint64_t found[PV_FINDINGS];
	json_t *unanswered_by; /* a count of records for each router's name */
	bool json;
	FILE *out; /* the strays, which are printed only if all routers answer */
	struct pv_error *error;
};

/* Reads the records of the gateway's sessions, without their keys, into audit->sessions. */
static int read_records(struct audit *audit, const struct pv_config *config)
{
	struct pv_session_reader reader = { 0 };
	int ret = config->session_file != NULL
			  ? pv_session_reader_open(&reader, config, audit->error)
			  : 0;

	audit->sessions = json_array();
	while (ret == 0 && reader.record != NULL) {
		pv_session_record_forget_keys(reader.record);
		ret = json_array_append(audit->sessions, reader.record) == 0
			      ? pv_session_reader_next(&reader, audit->error)
			      : pv_fail_memory(audit->error);
	}
	pv_session_reader_close(&reader);
	if (ret < 0)
		return -EINVAL;
	audit->n_provisioned = json_array_size(audit->sessions);
	return config->audit_file != NULL
		       ? pv_audited_paths_read(config, audit->sessions, audit->error)
		       : 0;
}

/* Takes the place of fetch_keys() for a @path with a revoked node, for which nobody gives keys. */
static int fetch_no_keys(void *path, const struct pv_leg *leg, struct pv_grants *grants,
			 unsigned int *refuser, struct pv_error *error)
{
	(void)leg;
	(void)grants;
	(void)error;
	*refuser = (unsigned int)pv_path_hop_of(path, pv_path_revoked_node(path));
	return -ERANGE;
}

/* Sets up an auditor for each session that ends at this gateway and whose protocol has audits. */
static int find_audited_sessions(struct audit *audit)
{
	const struct pv_local_node *end = &audit->local_nodes.list[0];
	json_t *record;
	size_t index;

	if (!end->config->settings.gateway)
		return pv_fail(audit->error, EPERM,
			       "%s: only an end of a path may ask; name a gateway's file first",
			       end->config->file);
	if (read_records(audit, end->config) < 0)
		return -EINVAL;
	audit->audited_sessions =
		calloc(json_array_size(audit->sessions) + 1, sizeof(*audit->audited_sessions));
	if (audit->audited_sessions == NULL)
		return pv_fail_memory(audit->error);
	json_array_foreach(audit->sessions, index, record) {
		struct audited_session *audited = &audit->audited_sessions[audit->n_audited];
		struct pv_path *path = &audited->path;

		audited->record = record;
		audited->auditor = (struct pv_auditor){ .node = end->node,
							.now_ns = pv_clock_ns(CLOCK_REALTIME) };
		if (pv_session_record_path(record, &end->config->network, path,
					   &audited->auditor.params, audit->error) < 0) {
			if (index >= audit->n_provisioned)
				continue; /* it is from before a change of the network */
			return pv_fail_in(audit->error, -EINVAL, "%s", end->config->session_file);
		}
		audited->auditor.source = path->node[0] == end->config->self;
		audited->fetcher = (struct key_fetcher){ end->config, end->node, record };
		if (pv_path_revoked_node(path) != NULL && path->hops > 1) {
			audited->auditor.fetch = fetch_no_keys;
			audited->auditor.context = path;
		} else if (audit->local_nodes.count == 1 && path->hops > 1) {
			audited->auditor.fetch = fetch_keys;
			audited->auditor.context = &audited->fetcher;
		}
		audit->n_audited +=
			path->protocol->retroactive &&
			path->node[audited->auditor.source ? 0 : path->hops] == end->config->self;
	}
	if (audit->n_audited == 0)
		return pv_fail(audit->error, ENOENT,
			       "%s: it has no session in a protocol with audits",
			       end->config->file);
	return 0;
}

/*
 * Asks the routers whose files were given to act as grantors, once for each session. It does
 * nothing if the keys come over the network.
 */
static int ask_routers(const struct audit *audit, struct audited_session *audited)
{
	for (unsigned int hop = 1;
	     !audited->asked && audited->auditor.fetch == NULL && hop < audited->path.hops; hop++)
		if (pv_local_nodes_ask(&audit->local_nodes, audited->record, &audited->path, hop,
				       &audited->auditor.grantors[hop], audit->error) < 0)
			return -EPERM;
	audited->asked = true;
	return 0;
}

static void print_stray(const struct audit *audit, const struct audited_session *audited,
			const struct pv_audit_record *record)
{
	uint64_t stamp = pv_get64((const pv_be64 *)(record->evidence + sizeof(struct pv_header)));
	const char *source = audited->path.node[0]->name,
		   *direction = record->reverse ? "reverse" : "forward";
	char time[PV_TIME_TEXT_SIZE];

	pv_format_time(time, pv_stamp_time(stamp));
	if (audit->json)
		fprintf(audit->out,
			"%s\n  {\"record\": %" PRIu64
			", \"source\": \"%s\", \"path\": \"%s\", \"direction\": \"%s\", "
			"\"stamp\": \"%016" PRIx64 "\", \"time\": \"%s\"}",
			audit->found[PV_FINDING_OFF_PATH] > 1 ? "," : "", pv_get64(&record->serial),
			source, audited->path.name, direction, stamp, time);
	else
		fprintf(audit->out,
			"record %" PRIu64 " left the path '%s' of %s (%s): stamp %016" PRIx64
			", sent %s\n",
			pv_get64(&record->serial), audited->path.name, source, direction, stamp,
			time);
}

/* Counts a record against the router that gave no keys for it. */
static int count_unanswered(struct audit *audit, const struct audited_session *audited)
{
	const char *name = audited->path.node[audited->auditor.refuser]->name;
	const json_int_t count = json_integer_value(json_object_get(audit->unanswered_by, name));

	/* A gateway of release 0.1 does not say which router has refused. */
	if (audited->auditor.refuser == 0)
		return 0;
	if (json_object_set_new(audit->unanswered_by, name, json_integer(count + 1)) < 0)
		return pv_fail_memory(audit->error);
	return 0;
}

/*
 * Checks one record and counts the finding. A path may have had several forms under one name, so
 * the sessions are tried from the newest, which is the likeliest.
 */
static int judge(struct audit *audit, const struct pv_audit_record *record)
{
	enum pv_finding finding = PV_FINDING_OTHER_SESSION;
	struct audited_session *audited = audit->audited_sessions + audit->n_audited;

	while (finding == PV_FINDING_OTHER_SESSION && audited-- > audit->audited_sessions)
		if (pv_auditor_covers(&audited->auditor, record) &&
		    (ask_routers(audit, audited) < 0 ||
		     pv_auditor_judge(&audited->auditor, record, &finding, audit->error) < 0))
			return -EPERM;
	audit->found[finding]++;
	if (finding == PV_FINDING_OFF_PATH)
		print_stray(audit, audited, record);
	return finding == PV_FINDING_UNANSWERED ? count_unanswered(audit, audited) : 0;
}

/*
 * Copies the log's records up to @last, before any router is asked. A router could otherwise delay
 * its answer until new packets have overwritten them.
 */
static struct pv_audit_record *copy_records(const struct pv_audit_log *log, uint64_t last,
					    size_t *count)
{
	const uint64_t overwritten = PV_MIN(pv_audit_log_overwritten(log), last);
	struct pv_audit_record *records = calloc(last - overwritten + 1, sizeof(*records));

	*count = 0;
	for (uint64_t serial = overwritten + 1; records != NULL && serial <= last; serial++)
		*count += pv_audit_log_get(log, serial, &records[*count]);
	return records;
}

/* Checks all @records, and prints the strays unless a check fails with an error. */
static int judge_records(struct audit *audit, const struct pv_audit_record *records, size_t count)
{
	char *strays = NULL;
	size_t len;
	int ret = 0;

	audit->out = open_memstream(&strays, &len);
	if (audit->out == NULL)
		return pv_fail_memory(audit->error);
	for (size_t i = 0; ret == 0 && i < count; i++)
		ret = judge(audit, &records[i]);
	if (fclose(audit->out) != 0 && ret == 0)
		ret = pv_fail_memory(audit->error);
	if (ret == 0)
		printf("%s%s", audit->json ? "{\"version\": 1, \"strays\": [" : "", strays);
	free(strays);
	return ret;
}

static void print_counts(const struct audit *audit, uint64_t judged, uint64_t lost)
{
	const uint64_t *found = audit->found;
	const char *name;
	json_t *count;

	if (audit->json) {
		printf("], \"checked\": %" PRIu64 ", \"off_path\": %" PRIu64
		       ", \"other_sessions\": %" PRIu64 ", \"unanswered\": %" PRIu64
		       ", \"overwritten\": %" PRIu64 ", \"unanswered_by\": ",
		       judged, found[PV_FINDING_OFF_PATH], found[PV_FINDING_OTHER_SESSION],
		       found[PV_FINDING_UNANSWERED], lost);
		json_dumpf(audit->unanswered_by, stdout, 0);
		puts("}");
		return;
	}
	json_object_foreach(audit->unanswered_by, name, count)
		printf("%s gave no keys for %lld of the records\n", name,
		       json_integer_value(count));
	printf("%" PRIu64 " of %" PRIu64 " packets left their path; not checked: %" PRIu64
	       " of other sessions, %" PRIu64 " that a router gave no keys for, %" PRIu64
	       " overwritten\n",
	       found[PV_FINDING_OFF_PATH], judged, found[PV_FINDING_OTHER_SESSION],
	       found[PV_FINDING_UNANSWERED], lost);
}

/* Audits @log_file, or the gateway's own log if that is NULL, and prints the outcome. */
static int run(struct audit *audit, const char *log_file)
{
	const struct pv_config *config = audit->local_nodes.list[0].config;
	const uint64_t *found = audit->found;
	struct pv_audit_record *records;
	uint64_t last, judged;
	size_t count;
	int ret = find_audited_sessions(audit);

	if (ret < 0)
		return ret;
	if (log_file == NULL && config->audit_file == NULL)
		return pv_fail(audit->error, ENOENT, "%s: it has no audit_log; name one with --log",
			       config->file);
	if (log_file == NULL)
		log_file = config->audit_file;
	audit->log = pv_audit_log_read(log_file, audit->error);
	if (audit->log == NULL)
		return -EINVAL;
	last = pv_audit_log_last(audit->log);
	records = copy_records(audit->log, last, &count);
	if (records == NULL)
		ret = pv_fail_memory(audit->error);
	else if (pv_audit_log_is_detached(audit->log))
		ret = pv_fail(audit->error, EIO,
			      "%s: it was truncated while it was read; audit its copy with --log",
			      log_file);
	else
		ret = judge_records(audit, records, count);
	free(records);
	if (ret < 0)
		return -EINVAL;

	judged = found[PV_FINDING_ON_PATH] + found[PV_FINDING_OFF_PATH];
	print_counts(audit, judged, last - count);
	if (found[PV_FINDING_UNANSWERED] != 0)
		return pv_fail(
			audit->error, EPERM,
			"a router gave no keys for some records, so they may have left their path; audit sooner, or have it raise its audit_epochs");
	if (judged == 0 && last != 0)
		return pv_fail(
			audit->error, ENOENT,
			"no record could be checked; audit with the files that the packets were sent under");
	return 0;
}

int pvctl_audit(int argc, char **argv)
{
	static const struct option options[] = { { "log", required_argument, NULL, 'l' },
						 { "json", no_argument, NULL, 'j' },
						 PV_CLI_END };
	struct pv_error error;
	struct audit audit = { .error = &error };
	const char *log_file = NULL;
	int option, ret;

	while ((option = pv_cli_next(argc, argv, options, help)) != -1) {
		if (option == 'l')
			log_file = optarg;
		else
			audit.json = true;
	}
	if (optind == argc)
		pv_cli_misuse("name the gateway's file");
	ret = pv_local_nodes_load(&audit.local_nodes, argv + optind, (size_t)(argc - optind),
				  &error);
	audit.unanswered_by = json_object();
	if (ret == 0)
		ret = audit.unanswered_by != NULL ? run(&audit, log_file) : pv_fail_memory(&error);

	for (size_t i = 0; i < audit.n_audited; i++)
		pv_auditor_clear(&audit.audited_sessions[i].auditor);
	free(audit.audited_sessions);
	json_decref(audit.unanswered_by);
	pv_audit_log_close(audit.log);
	pv_json_free(audit.sessions);
	pv_local_nodes_clear(&audit.local_nodes);
	return pv_cli_status(ret, &error) | (audit.found[PV_FINDING_OFF_PATH] != 0);
}
