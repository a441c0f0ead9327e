/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A node's configuration: its own file, and the network file that this names.
 * docs/reference/configuration.md describes both.
 */
#pragma once

#include "config/evidence_config.h"
#include "config/policy.h"
#include "config/port_config.h"
#include "config/process.h"

/* The far end of a gateway's traffic: one of a source's paths, or one of a destination's peers. */
struct pv_remote {
	/* For a peer, only node[0] is set, and the name of its return_path, which may be empty. */
	struct pv_path path;
	unsigned int line;
	size_t n_backups;  /* the backups follow it among the remotes, and have no prefixes */
	uint64_t required; /* a bit for each requirement that is known to cover some of its packets
			    */
};

/* A message about a setting that loads, but does nothing. */
struct pv_remark {
	bool harmless; /* it only tunes something that the node lacks, and promises no safeguard */
	struct pv_error text;
};

/* What a node's protocols use, taken together. */
struct pv_protocol_uses {
	bool audits;
	bool tags;
	bool receipts;
	bool filter; /* the replay filter, in this node's role */
	bool forgeable;
};

struct pv_config {
	char *file;
	struct pv_digest digest; /* of that file as it was loaded; see text_digest.h */
	struct pv_files
		files; /* the caller's, in which opening the node looks for its other files */
	char *key_file;
	char *session_file;    /* NULL if all sessions are set up in band */
	char *audit_file;      /* may be NULL */
	bool audits_in_memory; /* that file is among the files, so nothing is written to disk */
	char **delegation_files;
	size_t n_delegation_files;
	unsigned int roles; /* a mask of PV_ROLE_BIT() */
	struct pv_network network;
	const struct pv_net_node *self; /* this node's entry in the network */
	struct pv_node_settings settings;
	struct pv_process process;
	struct pv_evidence_config evidence;
	struct pv_policy policy;
	struct pv_requirements requirements;
	struct pv_options options[PV_PROTOCOL_IDS]; /* the node's options, by protocol id */
	struct pv_revocation *revocations;
	size_t n_revocations;
	struct pv_remark *remarks;
	size_t n_remarks;
	struct pv_remote *remotes; /* the source's paths, and then the destination's peers */
	size_t n_remotes;
	size_t n_paths;		/* how many of the remotes are paths, backups included */
	uint32_t *peer_remotes; /* at a destination, by node: 1 plus its remote's index, or 0 */
	struct pv_port_config port_config; /* pv_config_open() gives the routes their sessions */
};

/* Returns the number of workers: one for each listed core, and at least one. */
static inline unsigned int pv_config_workers(const struct pv_config *config)
{
	return PV_MAX(config->process.cores.count, 1);
}

static inline bool pv_config_has_role(const struct pv_config *config, enum pv_role role)
{
	return config->roles & PV_ROLE_BIT(role);
}

/* Returns the first of source, router and destination that the node is. */
static inline enum pv_role pv_config_first_role(const struct pv_config *config)
{
	return (enum pv_role)__builtin_ctz(config->roles);
}

/* Makes the node take packets only in one of its roles, as it must with a single input. */
static inline void pv_config_act_only_as(struct pv_config *config, enum pv_role role)
{
	config->settings.gateway = role != PV_ROLE_ROUTER;
	config->settings.transit &= role == PV_ROLE_ROUTER;
}

/*
 * Loads and checks a node's @file and its network file, but no keys or sessions. The caller frees
 * the result with pv_config_free(). After a failure, @loaded is NULL.
 */
PV_MUST_CHECK int pv_config_read(struct pv_config **loaded, const char *file,
				 const struct pv_load_options *options, struct pv_error *error);

/* Is pv_config_read() for the programs, whose files are on disk. Returns NULL on failure. */
struct pv_config *pv_config_load(const char *file, struct pv_error *error);
void pv_config_free(struct pv_config *config);

/*
 * Creates the node with its keys, links and protocols, but without sessions. The key file must
 * match the public key in the network file. The caller frees @node, even after a failure.
 */
PV_MUST_CHECK int pv_config_make_node(const struct pv_config *config, struct pv_node **node,
				      struct pv_error *error);

/*
 * Fails with -EPERM if the network file revokes this node. A running node may still reload such a
 * configuration, after which all its links are closed.
 */
PV_MUST_CHECK int pv_config_check_self(const struct pv_config *config, struct pv_error *error);

/*
 * Decides whether this node agrees to be node @hop of @path: none of its nodes may be revoked, this
 * node's role must fit, its settings and its policy must allow the path, and a destination must
 * have the source among its peers. Returns 0 and sets @until_ns to when the consent ends, or
 * returns a negative errno.
 */
PV_MUST_CHECK int pv_config_consent(const struct pv_config *config, const struct pv_path *path,
				    unsigned int hop, uint64_t *until_ns, struct pv_error *error);

/* Returns whether a rule of the node's policy, or one of its own paths, has @protocol. */
bool pv_config_serves(const struct pv_config *config, const struct pv_protocol *protocol);

struct pv_protocol_uses pv_config_protocol_uses(const struct pv_config *config);

/* Fails with -EINVAL if @config differs from @running in what only a restart can change. */
PV_MUST_CHECK int pv_config_check_reload(const struct pv_config *config,
					 const struct pv_config *running, struct pv_error *error);

/* Returns the index of a destination's remote for @peer, or n_remotes if there is none. */
size_t pv_config_find_peer(const struct pv_config *config, const struct pv_net_node *peer);

/* Returns the name of the network file of the node's file in @doc, to be freed, or NULL. */
char *pv_config_network_file(struct pv_doc *doc);

/* Checks that every link, and a gateway's LAN, has a port. Capture mode needs none. */
PV_MUST_CHECK int pv_config_check_ports(const struct pv_config *config, struct pv_error *error);
