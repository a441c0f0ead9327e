/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The work of 'pvctl provision'. For each path of each source it gathers the nodes' consent and
 * grants, and at the end it writes all session files.
 */
#include <signal.h>
#include <stdlib.h>

#include "core/epoch.h"
#include "provision/delegation.h"
#include "provision/local_nodes.h"
#include "provision/provision.h"
#include "provision/return_path.h"
#include "util/file.h"
#include "util/memory.h"

/* One call of pv_provision(). */
struct job {
	struct pv_local_nodes nodes;
	struct pv_json_text *texts; /* for each local node: its new session file */
	uint64_t now_ns;
	uint32_t epochs;
	FILE *report;
	struct pv_error *error;
};

/* One path on its way to becoming a session. */
struct request {
	const struct pv_local_node *source;
	const struct pv_path *path;
	struct pv_params params;
	struct pv_epoch_range epochs;
	uint64_t end_ns;
	json_t *records[PV_MAX_HOPS + 1]; /* for the nodes that hold the session */
	struct pv_grantor grantors[PV_MAX_HOPS + 1];
	struct pv_delegation_file delegations[PV_MAX_HOPS + 1]; /* for routers that are not local */
};

/* Adds @record to the new session file of @node, if the node is local and has one. */
static int add_record(const struct job *job, const struct pv_net_node *node, const json_t *record)
{
	const struct pv_local_node *local = pv_local_nodes_find(&job->nodes, node->name);

	if (local == NULL || local->config->session_file == NULL)
		return 0;
	return pv_session_file_add(&job->texts[local - job->nodes.list], local->config, record,
				   job->error);
}

/*
 * Returns whether the paths of the node with @config are to be provisioned. A source with further
 * roles may be there only to consent to others' paths, and set up its own in band.
 */
static bool is_provisioned(const struct pv_config *config)
{
	return config->roles == PV_ROLE_BIT(PV_ROLE_SOURCE) ||
	       (config->n_paths != 0 && config->session_file != NULL);
}

/*
 * Returns true if the node of @config keeps its old session in @record: the source is not being
 * provisioned now, and the node is a router of the path or still has that source as a peer.
 */
static bool stays(const struct job *job, const struct pv_config *config, const json_t *record)
{
	const char *source = pv_session_record_source(record);
	const char *destination = pv_session_record_destination(record);
	bool wanted = false;

	if (source == NULL || destination == NULL ||
	    pv_local_nodes_find(&job->nodes, source) != NULL)
		return false;
	if (strcmp(destination, config->self->name) != 0)
		return pv_config_has_role(config, PV_ROLE_ROUTER);
	for (size_t i = config->n_paths; i < config->n_remotes; i++)
		wanted |= strcmp(config->remotes[i].path.node[0]->name, source) == 0;
	return wanted;
}

/*
 * Starts a local node's new file with the sessions that are not being replaced. Reading the old
 * file also makes sure that what gets overwritten is this node's session file.
 */
static int start_sessions(const struct job *job, const struct pv_local_node *local)
{
	const struct pv_config *config = local->config;
	struct pv_session_reader old;
	int ret;

	if (config->session_file == NULL)
		return 0;
	for (const struct pv_local_node *other = job->nodes.list; other < local; other++)
		if (other->config->session_file != NULL &&
		    pv_file_same(config->session_file, other->config->session_file))
			return pv_fail(job->error, EEXIST,
				       "%s: session_file: %s names it too; give each node its own",
				       config->file, other->config->file);
	ret = pv_session_reader_open(&old, config, job->error);
	while (ret == 0 && old.record != NULL) {
		if (stays(job, config, old.record))
			ret = add_record(job, config->self, old.record);
		if (ret == 0)
			ret = pv_session_reader_next(&old, job->error);
	}
	pv_session_reader_close(&old);
	if (ret == 0 || ret == -ENOENT)
		return 0;
	return pv_fail_in(job->error, ret, "%s: session_file", config->file);
}

/*
 * Ranks a router's delegation; higher is better. The best covers @tag and lasts longest. One that
 * does not cover @tag still ranks above none, so that the grant can say what is wrong.
 */
static uint64_t worth(const struct pv_delegation *delegation, struct pv_tag_prefix tag)
{
	if (delegation == NULL)
		return 0;
	return pv_tag_prefix_covers(delegation->prefix, tag)
		       ? 2 + delegation->first_epoch + delegation->n_epochs
		       : 1;
}

/*
 * Lets the source grant in the place of router @hop, with its best delegation from that router.
 * Returns -ENOENT if it has none.
 */
static int use_delegation(const struct job *job, struct request *request, unsigned int hop)
{
	const struct pv_config *config = request->source->config;
	const struct pv_tag_prefix tag = { pv_hop_tag(&request->params.hop[hop]), PV_TAG_BITS };
	struct pv_delegation_file *chosen = &request->delegations[hop], read;

	for (size_t i = 0; i < config->n_delegation_files; i++) {
		if (pv_delegation_read(&read, config->delegation_files[i], job->error) < 0)
			return pv_fail_in(job->error, -EINVAL, "%s: delegations", config->file);
		if (read.protocol == request->path->protocol &&
		    read.epoch_ns == request->params.timing.epoch_ns &&
		    memcmp(&read.key, &request->path->node[hop]->key, sizeof(read.key)) == 0 &&
		    worth(read.delegation, tag) > worth(chosen->delegation, tag)) {
			pv_secret_free(chosen->delegation);
			*chosen = read;
		} else {
			pv_secret_free(read.delegation);
		}
	}
	if (chosen->delegation == NULL)
		return -ENOENT;
	if (!pv_delegation_trim(chosen->delegation, &request->epochs))
		return pv_fail(job->error, EPERM,
			       "%s: delegations: the one of %s has run out; ask for a new one",
			       config->file, chosen->node);
	request->grantors[hop] = (struct pv_grantor){ .delegation = chosen->delegation,
						      .aes = request->source->node->aes,
						      .until_ns = UINT64_MAX };
	return 0;
}

/* Fills the request's grantors, and brings its end forward to when the first consent ends. */
static int gather_consent(const struct job *job, struct request *request)
{
	const struct pv_path *path = request->path;
	char until[PV_TIME_TEXT_SIZE];

	for (unsigned int hop = 0; hop <= path->hops; hop++) {
		struct pv_grantor *grantor = &request->grantors[hop];
		const bool router = hop != 0 && hop != path->hops;
		const struct pv_local_node *local =
			pv_local_nodes_find(&job->nodes, path->node[hop]->name);
		int ret;

		if (router && path->protocol->retroactive)
			continue; /* it hears of the session only at an audit */
		ret = pv_local_nodes_ask(&job->nodes, request->records[0], path, hop, grantor,
					 job->error);
		if (ret == -ENOENT && router)
			ret = use_delegation(job, request, hop);
		if (ret < 0)
			return ret;
		if (local == NULL)
			continue; /* a delegation limits the epochs instead */
		if (pv_params_held_at(&request->params, hop) && local->config->session_file == NULL)
			return pv_fail(job->error, EINVAL,
				       "%s: %s needs the setting 'session_file'; add it",
				       local->config->file, path->protocol->name);
		if (grantor->until_ns <= job->now_ns)
			return pv_fail(job->error, EPERM,
				       "%s: policy: its consent to the path '%s' of %s ended at "
				       "%s; move 'until'",
				       local->config->file, path->name, path->node[0]->name,
				       pv_format_time(until, grantor->until_ns));
		request->end_ns = PV_MIN(request->end_ns, grantor->until_ns);
	}
	return 0;
}

/* Has both legs of every epoch granted, and adds to each node's record what it may read. */
static int grant_epochs(const struct job *job, const struct request *request)
{
	const struct pv_path *path = request->path;
	struct pv_grants grants[2];
	unsigned int refuser;
	int ret = 0;

	for (uint32_t i = 0; ret == 0 && i < 2 * request->epochs.count; i++) {
		struct pv_leg leg;

		pv_leg_init(&leg, &request->params, i % 2, request->epochs.first + i / 2);
		ret = pv_grants_make(&grants[0], request->grantors, &leg, &refuser, job->error);
		if (ret < 0)
			pv_error_prefix(job->error, "%s: the path '%s' at %s",
					request->source->config->file, path->name,
					path->node[refuser]->name);
		for (unsigned int hop = 0; ret == 0 && hop <= path->hops; hop++) {
			if (request->records[hop] == NULL)
				continue;
			pv_grants_for_node(&grants[1], &grants[0], &leg, hop);
			if (pv_session_record_add(request->records[hop], &leg, &grants[1]) < 0)
				ret = pv_fail_memory(job->error);
		}
	}
	sodium_memzero(grants, sizeof(grants));
	return ret;
}

/*
 * Grants nothing for a path with a revoked node. Its destination gets a record without keys, since
 * that would not start if a peer's path were simply missing.
 */
static int leave_out(const struct job *job, struct request *request)
{
	const struct pv_path *path = request->path;

	fprintf(job->report, "%s: path '%s' is left out, since %s is revoked\n",
		path->node[0]->name, path->name, pv_path_revoked_node(path)->name);
	request->records[path->hops] = pv_session_record_new(path, &request->params);
	return request->records[path->hops] != NULL ? 0 : pv_fail_memory(job->error);
}

/* Provisions one path: it gathers consent, starts the records, reports, and adds the grants. */
static int fulfil(const struct job *job, struct request *request)
{
	const struct pv_network *network = &request->source->config->network;
	const struct pv_path *path = request->path;
	struct pv_epoch_range *epochs = &request->epochs;
	char until[PV_TIME_TEXT_SIZE];
	int ret = pv_path_params(path, network, &request->params, job->error);

	if (ret < 0)
		return ret;
	if (pv_path_revoked_node(path) != NULL)
		return leave_out(job, request);
	request->records[0] = pv_session_record_new(path, &request->params);
	if (request->records[0] == NULL)
		return pv_fail_memory(job->error);
	*epochs = pv_epochs_from(&network->timing, job->now_ns, job->epochs);
	ret = gather_consent(job, request);
	if (ret < 0)
		return ret;
	request->end_ns =
		PV_MIN(request->end_ns, (epochs->first + epochs->count) * network->timing.epoch_ns);
	if (request->end_ns <= epochs->first * network->timing.epoch_ns)
		return pv_fail(job->error, EPERM,
			       "%s: delegations: they begin only after the consent to '%s' ends",
			       request->source->config->file, path->name);
	epochs->count =
		(uint32_t)(pv_epoch_at(&network->timing, request->end_ns - 1) - epochs->first + 1);

	for (unsigned int hop = 1; hop <= path->hops; hop++) {
		if (!pv_params_held_at(&request->params, hop))
			continue;
		request->records[hop] = json_deep_copy(request->records[0]);
		if (request->records[hop] == NULL)
			return pv_fail_memory(job->error);
	}
	fprintf(job->report, "%s: path '%s' to %s, %s over %u hop%s, good until %s\n",
		path->node[0]->name, path->name, path->node[path->hops]->name, path->protocol->name,
		path->hops, path->hops == 1 ? "" : "s", pv_format_time(until, request->end_ns));
	return grant_epochs(job, request);
}

/* Provisions every path of @source, backups included. */
static int provision_paths(const struct job *job, const struct pv_local_node *source)
{
	int ret = 0;

	for (size_t i = 0; ret == 0 && i < source->config->n_paths; i++) {
		struct request request = { .source = source,
					   .path = &source->config->remotes[i].path,
					   .end_ns = UINT64_MAX };

		ret = fulfil(job, &request);
		for (size_t hop = 0; hop <= request.path->hops; hop++) {
			if (ret == 0 && request.records[hop] != NULL)
				ret = add_record(job, request.path->node[hop],
						 request.records[hop]);
			pv_json_free(request.records[hop]);
			pv_secret_free(request.delegations[hop].delegation);
		}
	}
	return ret;
}

/* Checks that @destination will be able to choose a return path to @peer, if that is local. */
static int check_return_path(const struct job *job, const struct pv_config *destination,
			     const struct pv_remote *peer)
{
	const struct pv_local_node *source =
		pv_local_nodes_find(&job->nodes, peer->path.node[0]->name);
	struct pv_return_choice choice = { .wanted = &peer->path };

	if (source == NULL || !is_provisioned(source->config))
		return 0;
	for (size_t i = 0; i < source->config->n_paths; i++) {
		const struct pv_path *path = &source->config->remotes[i].path;

		if (path->node[path->hops]->id == destination->self->id)
			pv_return_offer(&choice, path->name, path->backup,
					pv_return_cost(destination,
						       pv_requirements_met(
							       &destination->requirements, path),
						       path->hops));
	}
	if (pv_return_check(&choice, job->error) < 0)
		return pv_fail_in(job->error, -EINVAL, "%s:%u: peers", destination->file,
				  peer->line);
	return 0;
}

/*
 * Replaces the session files of all @count local nodes, or of none: nodes with sessions of
 * different runs would drop each other's packets. For the same reason, signals wait until it is
 * done.
 */
static int write_files(const struct job *job, size_t count)
{
	struct pv_output *outputs = calloc(count + 1, sizeof(*outputs));
	sigset_t all, former;
	size_t staged = 0;
	int ret = 0;

	if (outputs == NULL)
		return pv_fail_memory(job->error);
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &former);
	for (size_t i = 0; ret == 0 && i < count; i++) {
		const struct pv_config *config = job->nodes.list[i].config;

		if (config->session_file != NULL)
			ret = pv_session_file_stage(&outputs[staged++], config, &job->texts[i],
						    job->error);
	}
	if (ret == 0)
		ret = pv_outputs_commit(outputs, staged, job->error);
	else
		pv_error_append(job->error, "; no file has changed");
	for (size_t i = 0; i < staged; i++)
		pv_output_discard(&outputs[i]);
	pthread_sigmask(SIG_SETMASK, &former, NULL);
	free(outputs);
	return ret;
}

/* Does all the work in memory first, so that a refusal changes no file. */
static int run(struct job *job, char *const *files, size_t n_files)
{
	int ret = pv_local_nodes_load(&job->nodes, files, n_files, job->error);
	const struct pv_local_node *list = job->nodes.list;
	bool has_source = false;

	for (size_t i = 0; ret == 0 && i < n_files; i++)
		ret = start_sessions(job, &list[i]);
	for (size_t i = 0; ret == 0 && i < n_files; i++) {
		if (is_provisioned(list[i].config)) {
			has_source = true;
			ret = provision_paths(job, &list[i]);
		}
	}
	if (ret == 0 && !has_source)
		ret = pv_fail(job->error, EINVAL,
			      "none of the files is a source's with a session_file; name one too");
	for (size_t i = 0; ret == 0 && i < n_files; i++)
		for (size_t r = list[i].config->n_paths; ret == 0 && r < list[i].config->n_remotes;
		     r++)
			ret = check_return_path(job, list[i].config, &list[i].config->remotes[r]);
	return ret == 0 ? write_files(job, n_files) : ret;
}

int pv_provision(char *const *files, size_t n_files, uint64_t now_ns, uint32_t epochs, FILE *report,
		 struct pv_error *error)
{
	struct job job = { .texts = calloc(n_files + 1, sizeof(*job.texts)),
			   .now_ns = now_ns,
			   .epochs = epochs,
			   .error = error };
	char *summary = NULL;
	size_t summary_len;
	int ret;

	/* The summary is held back until the session files have been written. */
	job.report = open_memstream(&summary, &summary_len);
	ret = job.report != NULL && job.texts != NULL ? run(&job, files, n_files)
						      : pv_fail_memory(error);
	if (job.report != NULL && fclose(job.report) == 0 && ret == 0 && report != NULL)
		fputs(summary, report);
	free(summary);
	for (size_t i = 0; job.texts != NULL && i < n_files; i++)
		pv_json_text_clear(&job.texts[i]);
	free(job.texts);
	pv_local_nodes_clear(&job.nodes);
	return ret;
}
