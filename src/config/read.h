/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The steps of pv_config_load() that have files of their own. This header is private to the loader.
 * Each step records its failure in @doc.
 */
#pragma once

#include "config/config.h"

/* Reads a node's protocol options, its revoked tags and the names of its delegation files. */
void pv_config_read_protocols(struct pv_config *config, struct pv_doc *doc);

/* Reads the options and tags under @item into @path, whose nodes and protocol are already set. */
void pv_config_read_path_extras(struct pv_path *path, struct pv_doc *doc,
				const struct pv_item *item);

/* Reads a source's paths and a destination's peers, but not their prefixes. */
void pv_config_read_remotes(struct pv_config *config, struct pv_doc *doc);

/* Returns the node of the peer at @item, which is a map or only a name, or NULL. */
const struct pv_net_node *pv_config_read_peer_name(const struct pv_config *config,
						   struct pv_doc *doc, const struct pv_item *item);

/* Reads the prefixes of the remotes and the requirements, and makes the gateway's routes. */
void pv_config_read_prefixes(struct pv_config *config, struct pv_doc *doc);

/* Reads the ports, the LAN, and the port and next hop of each link. */
void pv_config_read_ports(struct pv_config *config, struct pv_doc *doc);

/* Reads a router's service, once the policy, the ports and the LAN have been read. */
void pv_config_read_service(struct pv_config *config, struct pv_doc *doc);

/* Reads the settings of evidence, once the service has been read. */
void pv_config_read_evidence(struct pv_config *config, struct pv_doc *doc);

/* Sets @port to the index of the port called @name, in the form of a parser. */
PV_MUST_CHECK int pv_config_parse_port(const char *name, const struct pv_port_config *port_config,
				       int *port, struct pv_error *error);

/* Fills config->remarks, once all else has been read. */
void pv_config_find_idle_settings(struct pv_config *config, struct pv_doc *doc);

/* Starts a remark on the setting @key at @line, and returns its text. */
struct pv_error *pv_config_remark(struct pv_config *config, unsigned int line, const char *key,
				  bool harmless);

/* Adds remarks on the requirements that cannot be met, prove nothing, or stop the node's paths. */
void pv_config_check_requirements(struct pv_config *config, struct pv_doc *doc);

/* Reads the list of ports. */
void pv_config_read_devices(struct pv_port_config *port_config, struct pv_doc *doc);

/* Returns the index of the port called @name, or PV_NO_PORT. */
int pv_config_find_port(const struct pv_port_config *port_config, const char *name);
