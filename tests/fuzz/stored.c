/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Fuzzes the files that pathval writes and later reads. An input is a byte that picks the kind of
 * file, and the file's contents. Whatever is read without an error is then put to use.
 */
#include <limits.h>
#include <stdio.h>

#include "core/worker.h"
#include "evidence/report.h"
#include "lab/lab.h"
#include "network/key_file.h"
#include "protocols/list.h"
#include "provision/audit.h"
#include "provision/audited_paths.h"
#include "provision/delegation.h"
#include "provision/open.h"
#include "provision/provision.h"
#include "tests/fuzz/fuzz.h"
#include "util/memory.h"

#define HEADROOM 1024
#define AUDIT_RECORDS 32

static const struct holder {
	const char *protocol;
	unsigned int hops;
	unsigned int hop;
	const char *setting;
} holders[] = {
	{ "opt-retro", 2, 2, NULL },	     /* also for the audit's list and log */
	{ "icing", 2, 0, "key_cache=1024" }, /* also for delegations */
	{ "epic-l1", 2, 0, NULL },
	{ "epic-l4", 2, 2, NULL },
	{ "opt-ext", 2, 0, "binding=full" },
	{ "opt-origin", 2, 2, "ov_bytes=4" },
	{ "symphony-pr", 2, 1, "reassembly_packets=64" },
	{ "symphony", 2, 0, "reassembly_packets=64" },
	{ "atomos", 2, 2, "group_bits=500" },
	{ "atomos-sas", 1, 1, NULL },
};

enum {
	AUDITED,
	DELEGATING,
	/* The session files of the holders come first. */
	DELEGATION = PV_COUNT(holders),
	BOOK,
	KEY,
	LOG,
	EVIDENCE,
	KINDS,
};

/* A node that has its files, and has opened them as they were written. */
struct home {
	struct pv_config *config;
	struct pv_node *node;
};

static struct pv_epoch_range first_epoch(const struct home *home)
{
	return pv_epochs_from(&home->config->network.timing, FUZZ_START_NS, 1);
}

/* Writes a lab's files, with sessions for only one epoch. */
static void write_lab(const struct holder *holder, char files[][PATH_MAX])
{
	static const char *const small[] = { "replay_rate=1000", "confirm_store=64",
					     "audit_records=32", "max_sessions=16",
					     "allow_forgeable=true" };
	const char *folder = fuzz_file(holder->protocol);
	char name[PV_NAME_SIZE], *list[3];
	struct pv_lab lab;

	pv_lab_init(&lab, pv_protocol_find(holder->protocol, &fuzz_error), holder->hops);
	lab.in_band = true;
	for (size_t i = 0; i < PV_COUNT(small); i++)
		require(pv_lab_set(&lab, small[i], &fuzz_error) == 0);
	require(holder->setting == NULL || pv_lab_set(&lab, holder->setting, &fuzz_error) == 0);
	require(!lab.protocol->precomputes || pv_lab_set(&lab, "pool_pairs=0", &fuzz_error) == 0);
	require(pv_lab_write(&lab, folder, FUZZ_START_NS, &fuzz_error) == 0);
	for (unsigned int hop = 0; hop <= lab.hops; hop++) {
		FILE *out;

		snprintf(files[hop], PATH_MAX, "%s/%s.yaml", folder, pv_lab_name(name, &lab, hop));
		out = fopen(files[hop], "a");
		require(out != NULL && fprintf(out, "session_file: %s.sessions\n", name) > 0 &&
			fclose(out) == 0);
		list[hop] = files[hop];
	}
	require(pv_provision(list, lab.hops + 1, FUZZ_START_NS, 1, NULL, &fuzz_error) == 0);
}

static const struct home *home_of(size_t index)
{
	static struct home homes[PV_COUNT(holders)];
	struct home *home = &homes[index];
	char files[3][PATH_MAX];

	if (home->config != NULL)
		return home;
	rig_seed_keys(1);
	write_lab(&holders[index], files);
	home->config = pv_config_load(files[holders[index].hop], &fuzz_error);
	require(home->config != NULL);
	require(pv_config_open(home->config, 0, &home->node, &fuzz_error) == 0);
	rig_seed_keys(0);
	return home;
}

static void send_on_each_session(struct pv_node *node)
{
	struct pv_worker *worker = pv_worker_new(node, &fuzz_error);
	const struct pv_session *session;

	require(worker != NULL);
	PV_FOR_EACH_SESSION(session, &node->state) {
		uint8_t buffer[HEADROOM + 20] = { 0 };
		struct pv_packet packets[PV_BURST] = { { .data = buffer + HEADROOM,
							 .buffer = buffer,
							 .session = session,
							 .len = sizeof(buffer) - HEADROOM,
							 .headroom = HEADROOM } };

		pv_worker_send(worker, packets, 1, FUZZ_START_NS);
		while (pv_worker_flush(worker, packets, FUZZ_START_NS) != 0)
			;
	}
	pv_worker_free(worker);
}

static bool read_sessions(const struct home *home, struct pv_span contents)
{
	struct pv_node *node;

	fuzz_write(home->config->session_file, contents);
	if (pv_config_open_live(home->config, 0, home->node, &node, &fuzz_error) < 0)
		return false;
	if (node->state.settings.gateway)
		send_on_each_session(node);
	pv_node_free(node);
	return true;
}

static bool read_delegation(const char *file)
{
	const struct home *home = home_of(DELEGATING);
	struct pv_delegation_file held;
	struct pv_tag_prefix narrower;

	if (pv_delegation_read(&held, file, &fuzz_error) < 0)
		return false;
	narrower = (struct pv_tag_prefix){ held.delegation->prefix.tag, 32 };
	pv_secret_free(pv_delegation_new(
		held.protocol,
		&(struct pv_grantor){ .delegation = held.delegation, .aes = home->node->aes },
		narrower, first_epoch(home), &fuzz_error));
	pv_secret_free(held.delegation);
	return true;
}

static const char *book_file(void)
{
	static char file[PATH_MAX];

	snprintf(file, sizeof(file), "%s.paths", home_of(AUDITED)->config->audit_file);
	return file;
}

/* Finds the only path of the audited lab. */
static void find_path(struct pv_path *path, struct pv_params *params)
{
	const struct pv_network *network = &home_of(AUDITED)->config->network;

	*path = (struct pv_path){ .name = "main",
				  .protocol = home_of(AUDITED)->node->state.sessions[0]->protocol,
				  .node = { pv_network_node_with_id(network, 1) } };
	require(pv_path_extend("r1", network, path, &fuzz_error) == 0 &&
		pv_path_extend("dst", network, path, &fuzz_error) == 0 &&
		pv_path_params(path, network, params, &fuzz_error) == 0);
}

static bool read_book(struct pv_span contents)
{
	const struct pv_config *config = home_of(AUDITED)->config;
	json_t *records = json_array();
	struct pv_params params;
	struct pv_path path;
	bool good;

	fuzz_write(book_file(), contents);
	good = pv_audited_paths_read(config, records, &fuzz_error) == 0;
	for (size_t i = 0; good && i < json_array_size(records); i++)
		good = pv_session_record_path(json_array_get(records, i), &config->network, &path,
					      &params, &fuzz_error) == 0;
	json_decref(records);
	if (good) {
		find_path(&path, &params);
		require(pv_audited_paths_add(config, &path, &params, &fuzz_error) == 0);
	}
	return good;
}

static bool read_key(const char *file)
{
	struct pv_identity identity;

	return pv_key_file_load(PV_NO_FILES, file, &identity, &fuzz_error) == 0;
}

/* Judges the records as an audit would, with the destination's key in the place of a router's. */
static void judge_records(const struct pv_audit_log *log)
{
	const struct pv_node *node = home_of(AUDITED)->node;
	struct pv_auditor auditor = { .node = node, .now_ns = FUZZ_START_NS };
	struct pv_audit_record record;
	enum pv_finding finding;
	struct pv_path path;
	size_t count = 0;

	find_path(&path, &auditor.params);
	auditor.grantors[1] = (struct pv_grantor){ .node = node, .aes = node->aes };
	for (uint64_t serial = pv_audit_log_overwritten(log) + 1; serial <= pv_audit_log_last(log);
	     serial++) {
		require(++count < 1U << 16);
		if (pv_audit_log_get(log, serial, &record) && pv_auditor_covers(&auditor, &record))
			require(pv_auditor_judge(&auditor, &record, &finding, &fuzz_error) == 0 &&
				finding < PV_FINDINGS);
	}
	pv_auditor_clear(&auditor);
}

static void add_record(struct pv_audit_log *log)
{
	const struct home *home = home_of(AUDITED);
	uint8_t header[PV_AUDIT_EVIDENCE_LEN] = { PV_WIRE_VERSION };
	struct pv_packet packet = { .data = header, .session = home->node->state.sessions[0] };
	struct pv_audit_record record;

	pv_audit_log_add(log, &(struct pv_batch){ .n = 1,
						  .live = 1,
						  .packet = { &packet },
						  .epoch = first_epoch(home).first });
	require(pv_audit_log_last(log) != 0 &&
		pv_audit_log_get(log, pv_audit_log_last(log), &record));
}

/* Only a log that can be read is written to, since a writer would fill the disk to any capacity. */
static bool read_log(const char *file)
{
	struct pv_audit_log *log = pv_audit_log_read(file, &fuzz_error);

	if (log == NULL)
		return false;
	judge_records(log);
	pv_audit_log_close(log);
	log = pv_audit_log_open(file, AUDIT_RECORDS, &fuzz_error);
	require(log != NULL);
	add_record(log);
	pv_audit_log_close(log);
	return true;
}

#define SIGNATURE_KEY ",\"signature\""
#define MAX_SIGNED_LINES 8

/* Writes @contents with the first lines signed anew, as a node that lies would write them. */
static void write_signed(const char *file, struct pv_span contents)
{
	const struct pv_identity *identity = &home_of(AUDITED)->node->identity;
	FILE *out = fopen(file, "we");
	const uint8_t *end;

	require(out != NULL);
	for (unsigned int i = 0;
	     i < MAX_SIGNED_LINES && contents.len != 0 &&
	     (end = memmem(contents.data, contents.len, SIGNATURE_KEY, strlen(SIGNATURE_KEY)));
	     i++) {
		const struct pv_span body = take_bytes(&contents, (size_t)(end - contents.data));

		fwrite(body.data, 1, body.len, out);
		pv_record_sign(out, body, identity);
		end = memchr(contents.data, '\n', contents.len);
		take_bytes(&contents,
			   end != NULL ? (size_t)(end + 1 - contents.data) : contents.len);
	}
	if (contents.len != 0)
		fwrite(contents.data, 1, contents.len, out);
	require(fclose(out) == 0);
}

static bool read_evidence(char *file, struct pv_span contents)
{
	const struct pv_config *config = home_of(AUDITED)->config;
	const struct pv_query query = { .networks = &config->network,
					.n_networks = 1,
					.to_ms = UINT64_MAX,
					.prefixes = &(struct pv_prefix){ { 10, 1 }, 16, false },
					.n_prefixes = 1,
					.must_pass = config->network.by_id[1] };
	json_t *report;

	write_signed(file, contents);
	report = pv_report(&query, &file, 1, &fuzz_error);
	json_decref(report);
	return report != NULL;
}

static bool read_file(unsigned int kind, struct pv_span contents)
{
	char file[PATH_MAX];

	if (kind < DELEGATION)
		return read_sessions(home_of(kind), contents);
	if (kind == BOOK)
		return read_book(contents);
	snprintf(file, sizeof(file), "%s", fuzz_file("input"));
	if (kind == EVIDENCE)
		return read_evidence(file, contents);
	fuzz_write(file, contents);
	if (kind == DELEGATION)
		return read_delegation(file);
	return kind == KEY ? read_key(file) : read_log(file);
}

static void run(const char *name, struct pv_span input)
{
	const unsigned int kind = take8(&input) % KINDS;

	(void)name;
	if (!read_file(kind, input))
		fuzz_check_error();
}

static void seed_file(uint8_t kind, const char *file)
{
	fuzz_seed_files((struct pv_span){ &kind, 1 }, &file, 1);
}

static void seed_delegation(void)
{
	const struct home *home = home_of(DELEGATING);
	struct pv_delegation_file contents = { .protocol = home->node->state.sessions[0]->protocol,
					       .node = "src",
					       .key = home->config->self->key,
					       .epoch_ns = home->config->network.timing.epoch_ns };

	contents.delegation = pv_delegation_new(
		contents.protocol,
		&(struct pv_grantor){ .node = home->node, .aes = home->node->aes },
		(struct pv_tag_prefix){ 0x10000, 16 }, first_epoch(home), &fuzz_error);
	require(contents.delegation != NULL &&
		pv_delegation_write(&contents, fuzz_file("delegation"), &fuzz_error) == 0);
	seed_file(DELEGATION, fuzz_file("delegation"));
	pv_secret_free(contents.delegation);
}

/* Adds a log whose last serial is the highest number, which a counting loop never gets past. */
static void seed_endless_log(void)
{
	uint8_t input[1 + 64 + AUDIT_RECORDS * sizeof(struct pv_audit_record)] = { LOG };

	memcpy(input + 1, "pathval-audit", sizeof("pathval-audit"));
	pv_put64((pv_be64 *)(input + 1 + 16), 1);
	pv_put64((pv_be64 *)(input + 1 + 24), AUDIT_RECORDS);
	pv_put64((pv_be64 *)(input + 1 + 32), UINT64_MAX);
	fuzz_seed(input, sizeof(input));
}

/* Adds two records with counts of a path and of a leg, and with a gap between them. */
static void seed_evidence(void)
{
	const struct home *home = home_of(AUDITED);
	struct pv_record_head head = { .node = "dst", .id = home->config->self->id, .to_ms = 1 };
	struct pv_tally_key key = { .leg = { { 1, 2 } }, .from = 1, .to = 1 };
	struct pv_generation *generation = pv_generation_new(home->config);
	struct pv_tally *tally = pv_tally_new(2);
	FILE *out = fopen(fuzz_file("evidence"), "we");
	size_t len;

	require(generation != NULL && tally != NULL && out != NULL);
	pv_tally_count(tally, &key, NULL, PV_OUTCOME_REFUSED, 100);
	key.path[0] = key.direction = PV_DIRECTION_FORWARD;
	pv_tally_count(tally, &key, home->node->state.sessions[0], PV_OUTCOME_VALIDATED, 100);
	pv_format_public_key(head.key, &home->config->self->key);
	pv_format_digest(head.network_digest, &generation->network_digest);
	pv_format_digest(head.policy_digest, &generation->policy_digest);
	for (head.serial = 1; head.serial <= 2; head.serial++, head.from_ms = head.to_ms *= 9000) {
		char *line = pv_record_write(
			&head, &(struct pv_record_counts){ generation, tally->rows, 2 },
			&home->node->identity, &len);

		require(line != NULL && fputs(line, out) >= 0);
		pv_record_link(head.previous, (struct pv_span){ (uint8_t *)line, len - 1 });
		free(line);
	}
	require(fclose(out) == 0);
	seed_file(EVIDENCE, fuzz_file("evidence"));
	pv_tally_free(tally);
	pv_generation_free(generation);
}

static void seed(const char *name)
{
	const struct pv_config *config = home_of(AUDITED)->config;
	struct pv_audit_log *log = pv_audit_log_open(fuzz_file("log"), AUDIT_RECORDS, &fuzz_error);
	struct pv_params params;
	struct pv_path path;

	(void)name;
	for (unsigned int kind = 0; kind < DELEGATION; kind++)
		seed_file((uint8_t)kind, home_of(kind)->config->session_file);
	seed_delegation();
	find_path(&path, &params);
	require(log != NULL && pv_audited_paths_add(config, &path, &params, &fuzz_error) == 0);
	seed_file(BOOK, book_file());
	seed_file(KEY, config->key_file);
	for (unsigned int i = 0; i < AUDIT_RECORDS + 1; i++)
		add_record(log);
	pv_audit_log_close(log);
	seed_file(LOG, fuzz_file("log"));
	seed_endless_log();
	seed_evidence();
}

const struct fuzz_target fuzz_stored = { seed, run };
