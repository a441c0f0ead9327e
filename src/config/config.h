/* SPDX-License-Identifier: BSD-3-Clause */
/* A node's own file, with the network file that it names. See docs/reference/configuration.md. */
#pragma once

#include "config/policy.h"
#include "config/port_config.h"
#include "config/process.h"

enum pv_role {
	PV_ROLE_SOURCE,
	PV_ROLE_ROUTER,
	PV_ROLE_DESTINATION,
};

/* The far end of a gateway's traffic: one of a source's paths, or one of a destination's peers. */
struct pv_remote {
	/* Of a peer's path, only node[0] and the name are known, and the name may be empty. */
	struct pv_path path;
	unsigned int line;
	size_t first_route; /* its prefixes, in the wiring */
	size_t n_routes;
	size_t n_backups; /* they follow it among the remotes, and have no prefixes */
};

struct pv_config {
	char *file;
	char *key_file;
	char *session_file; /* NULL if all is set up in band */
	char *audit_file;   /* may be NULL */
	char **delegation_files;
	size_t n_delegation_files;
	enum pv_role role;
	struct pv_network network;
	const struct pv_net_node *self;
	struct pv_node_settings settings;
	struct pv_process process;
	struct pv_policy policy;
	struct pv_options options[PV_PROTOCOL_IDS];
	struct pv_revocation *revocations;
	size_t n_revocations;
	struct pv_remote *remotes;
	size_t n_remotes;
	struct pv_port_config port_config; /* its routes get their sessions from pv_config_open() */
};

static inline unsigned int pv_config_workers(const struct pv_config *config)
{
	return PV_MAX(config->process.cores.count, 1);
}

const char *pv_role_name(enum pv_role role);

/* In the form of a parser of parse.h. */
PV_MUST_CHECK int pv_parse_role(const char *text, enum pv_role *role, struct pv_error *error);

struct pv_config *pv_config_load(const char *file, struct pv_error *error);
void pv_config_free(struct pv_config *config);

/* Makes the node without its sessions. Its key must be the one in the network file. */
struct pv_node *pv_config_node(const struct pv_config *config, struct pv_error *error);

/*
 * Whether this node agrees to be node @hop of @path, and until when: its role fits, its policy
 * allows it, and a destination has the source among its peers.
 */
PV_MUST_CHECK int pv_config_consent(const struct pv_config *config, const struct pv_path *path,
				    unsigned int hop, uint64_t *until_ns, struct pv_error *error);

/* Refuses a configuration that differs from the @running one in what only a restart can change. */
PV_MUST_CHECK int pv_config_check_reload(const struct pv_config *config,
					 const struct pv_config *running, struct pv_error *error);

/* The index of a destination's remote for @peer, or n_remotes. */
size_t pv_config_find_peer(const struct pv_config *config, const struct pv_net_node *peer);

/* Parts of pv_config_load(). */
void pv_config_read_remotes(struct pv_config *config, struct pv_doc *doc);
void pv_config_read_ports(struct pv_config *config, struct pv_doc *doc);
void pv_config_read_protocols(struct pv_config *config, struct pv_doc *doc);
void pv_config_read_path_extras(struct pv_path *path, struct pv_doc *doc,
				const struct pv_item *item);

/* Checks that every link, and a gateway's LAN, has a port. Capture mode needs none. */
PV_MUST_CHECK int pv_config_check_ports(const struct pv_config *config, struct pv_error *error);
