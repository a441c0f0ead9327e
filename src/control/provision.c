/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "epoch.h"
#include "file.h"
#include "provision.h"
#include "region.h"
#include "session_file.h"

struct party {
	struct pv_identity identity;
	struct pv_config *config;
	json_t *sessions; /* what its file will hold */
};

struct job {
	struct party *parties;
	size_t n_parties;
	struct pv_aes *aes;
	uint64_t now_ns;
	uint32_t epochs;
	FILE *report;
	struct pv_error *error;
};

static struct party *find_party(const struct job *job, const char *name)
{
	for (size_t i = 0; i < job->n_parties; i++)
		if (strcmp(job->parties[i].config->self->name, name) == 0)
			return &job->parties[i];
	return NULL;
}

static int add_party(struct job *job, const char *file)
{
	struct pv_config *config = pv_config_load(file, job->error);
	struct party *party = &job->parties[job->n_parties];
	const struct party *twin;

	if (config == NULL)
		return -EINVAL;
	twin = find_party(job, config->self->name);
	party->config = config;
	party->sessions = json_array();
	job->n_parties++;
	if (twin != NULL)
		return pv_fail(job->error, EEXIST, "%s and %s are both for %s; leave one out",
			       twin->config->file, file, config->self->name);
	for (const struct party *other = job->parties; other < party; other++)
		if (config->session_file != NULL && other->config->session_file != NULL &&
		    pv_file_same(config->session_file, other->config->session_file))
			return pv_fail(job->error, EEXIST,
				       "%s: session_file: %s names it too; give each node its own",
				       file, other->config->file);
	if (party->sessions == NULL)
		return pv_fail_memory(job->error);
	return pv_config_identity(config, &party->identity, job->error);
}

static bool is_other_peer(const struct job *job, const struct pv_config *config, const char *name)
{
	for (size_t i = 0; name != NULL && i < config->n_remotes; i++)
		if (strcmp(config->remotes[i].path.node[0]->name, name) == 0)
			return find_party(job, name) == NULL;
	return false;
}

/* Reading the old file also makes sure that what gets replaced is this node's session file. */
static int keep_other_sessions(const struct job *job, struct party *party)
{
	const struct pv_config *config = party->config;
	json_t *old, *record;
	size_t index;
	int ret;

	if (config->session_file == NULL)
		return 0;
	ret = pv_session_file_read(config, &old, job->error);
	if (ret < 0)
		return ret == -ENOENT
			       ? 0
			       : pv_fail_in(job->error, ret, "%s: session_file", config->file);
	json_array_foreach(old, index, record)
		if (is_other_peer(job, config, pv_session_record_source(record)) &&
		    json_array_append(party->sessions, record) < 0)
			ret = pv_fail_memory(job->error);
	pv_session_json_free(old);
	return ret;
}

/* Asks node @hop, which judges the path by its own copy of the network file. */
static int ask(const struct job *job, const struct pv_config *source, json_t *request,
	       const struct pv_path *path, unsigned int hop, struct pv_grantor *grantor)
{
	const struct party *party = find_party(job, path->node[hop]->name);
	char until[PV_TIME_TEXT_SIZE];
	struct pv_terms terms;
	struct pv_path seen;

	if (party == NULL)
		return pv_fail(job->error, ENOENT,
			       "%s: the path '%s' crosses %s; name that node's file too",
			       source->file, path->name, path->node[hop]->name);
	if (pv_session_record_path(request, &party->config->network, &seen, &terms, job->error) <
	    0) {
		pv_error_append(job->error, "; give all nodes the same network file");
		return pv_fail_in(job->error, -EINVAL, "%s", party->config->file);
	}
	*grantor = (struct pv_grantor){ .identity = &party->identity, .aes = job->aes };
	if (pv_config_consent(party->config, &seen, hop, &grantor->until_ns, job->error) < 0)
		return -EPERM;
	if (grantor->until_ns <= job->now_ns)
		return pv_fail(
			job->error, EPERM,
			"%s: policy: its consent to the path '%s' of %s ended at %s; move 'until'",
			party->config->file, path->name, source->self->name,
			pv_format_time(until, grantor->until_ns));
	return 0;
}

/* Fills the records of the source and of the destination. */
static int grant_epochs(const struct pv_terms *terms, const struct pv_grantor *grantors,
			struct pv_epoch_range epochs, json_t *const records[2])
{
	struct pv_grants grants[2];
	int ret = 0;

	for (uint32_t i = 0; ret == 0 && i < 2 * epochs.count; i++) {
		struct pv_leg leg;

		pv_leg_init(&leg, terms, i % 2, epochs.first + i / 2);
		pv_grants_make(&grants[0], grantors, &leg);
		for (size_t end = 0; ret == 0 && end < 2; end++) {
			pv_grants_for_end(&grants[1], &grants[0], &leg, end == 0);
			ret = pv_session_record_add(records[end], &leg, &grants[1]);
		}
	}
	sodium_memzero(grants, sizeof(grants));
	return ret;
}

static int provision_path(const struct job *job, struct party *source, const struct pv_path *path)
{
	const struct pv_timing *timing = &source->config->network.timing;
	struct pv_epoch_range epochs = pv_epochs_from(timing, job->now_ns, job->epochs);
	uint64_t end_ns = (epochs.first + epochs.count) * timing->epoch_ns;
	struct pv_grantor grantors[PV_MAX_HOPS + 1];
	char until[PV_TIME_TEXT_SIZE];
	struct pv_terms terms;
	json_t *records[2];
	int ret = pv_path_terms(path, &source->config->network, &terms, job->error);

	if (ret < 0)
		return ret;
	records[0] = pv_session_record_new(path, &terms, epochs.first);
	if (json_array_append_new(source->sessions, records[0]) < 0)
		return pv_fail_memory(job->error);
	for (unsigned int hop = 0; hop <= path->hops; hop++) {
		ret = ask(job, source->config, records[0], path, hop, &grantors[hop]);
		if (ret < 0)
			return ret;
		end_ns = PV_MIN(end_ns, grantors[hop].until_ns);
	}
	epochs.count = (uint32_t)(pv_epoch_at(timing, end_ns - 1) - epochs.first + 1);

	records[1] = json_deep_copy(records[0]);
	if (json_array_append_new(find_party(job, path->node[path->hops]->name)->sessions,
				  records[1]) < 0 ||
	    grant_epochs(&terms, grantors, epochs, records) < 0)
		return pv_fail_memory(job->error);
	fprintf(job->report, "%s: path '%s' to %s, %s over %u hop%s, good until %s\n",
		path->node[0]->name, path->name, path->node[path->hops]->name, path->protocol->name,
		path->hops, path->hops == 1 ? "" : "s", pv_format_time(until, end_ns));
	return 0;
}

static int run(struct job *job, char *const *files, size_t n_files)
{
	size_t n_paths = 0;
	int ret = 0;

	for (size_t i = 0; ret == 0 && i < n_files; i++)
		ret = add_party(job, files[i]);
	for (size_t i = 0; ret == 0 && i < n_files; i++)
		ret = keep_other_sessions(job, &job->parties[i]);
	for (size_t i = 0; ret == 0 && i < n_files; i++) {
		const struct pv_config *config = job->parties[i].config;

		for (size_t p = 0;
		     ret == 0 && config->role == PV_ROLE_SOURCE && p < config->n_remotes;
		     p++, n_paths++)
			ret = provision_path(job, &job->parties[i], &config->remotes[p].path);
	}
	if (ret == 0 && n_paths == 0)
		ret = pv_fail(job->error, EINVAL, "none of the files is a source's; name one too");
	for (size_t i = 0; ret == 0 && i < n_files; i++)
		if (job->parties[i].config->session_file != NULL)
			ret = pv_session_file_write(job->parties[i].config,
						    job->parties[i].sessions, job->error);
	return ret;
}

int pv_provision(char *const *files, size_t n_files, uint64_t now_ns, uint32_t epochs, FILE *report,
		 struct pv_error *error)
{
	struct job job = { .now_ns = now_ns, .epochs = epochs, .error = error };
	char *summary = NULL;
	size_t summary_len;
	int ret = -ENOTSUP;

	/* The summary is held back until the files that it speaks of are there. */
	job.report = open_memstream(&summary, &summary_len);
	job.parties = pv_secret_new(n_files * sizeof(*job.parties));
	job.aes = pv_aes_choose(error);
	if (job.report == NULL || job.parties == NULL)
		ret = pv_fail_memory(error);
	else if (job.aes != NULL)
		ret = run(&job, files, n_files);

	if (job.report != NULL && fclose(job.report) == 0 && ret == 0 && report != NULL)
		fputs(summary, report);
	free(summary);
	for (size_t i = 0; i < job.n_parties; i++) {
		pv_session_json_free(job.parties[i].sessions);
		pv_config_free(job.parties[i].config);
	}
	pv_secret_free(job.parties);
	pv_aes_free(job.aes);
	return ret;
}
