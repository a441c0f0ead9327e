/* SPDX-License-Identifier: BSD-3-Clause */
/* A path as the configuration names it, and the session parameters that follow from it. */
#pragma once

#include "core/session.h"
#include "network/network.h"

#define PV_MAX_BACKUPS 8

struct pv_path {
	char name[PV_NAME_SIZE];
	const struct pv_protocol *protocol;
	struct pv_options options;
	bool backup; /* it takes over when its primary path fails */
	unsigned int hops;
	const struct pv_net_node *node[PV_MAX_HOPS + 1]; /* from the source to the destination */
	/* The high 16 bits of each node's tag; by default the low 16 bits of the source's id. */
	uint16_t block[PV_MAX_HOPS + 1];
};

/*
 * Appends the node @name to @path, which must already have its source. Fails on a loop, a missing
 * link or too many hops. It has the form of the parsers of util/parse.h.
 */
PV_MUST_CHECK int pv_path_extend(const char *name, const struct pv_network *network,
				 struct pv_path *path, struct pv_error *error);

/*
 * Returns the number by which nodes know the path's session. It is a hash of the name, so that
 * reordering a file changes nothing, and it is never 0.
 */
uint32_t pv_path_number(const struct pv_path *path);

/* Returns true if every node's block of tags is the default, which comes from the source's id. */
bool pv_path_has_own_tags(const struct pv_path *path);

/* Returns the hop at which @node is on @path, or -1. */
int pv_path_hop_of(const struct pv_path *path, const struct pv_net_node *node);

/* Returns whether a router of @path has a service. */
bool pv_path_has_service(const struct pv_path *path);

/* Fails unless @protocol can cross the service of the router called @router. */
PV_MUST_CHECK int pv_check_service_protocol(const struct pv_protocol *protocol, const char *router,
					    struct pv_error *error);

/* Returns the first revoked node of @path, or NULL. */
const struct pv_net_node *pv_path_revoked_node(const struct pv_path *path);

/* Creates a session as pv_session_new() does, and gives it the path's names and flags. */
struct pv_session *pv_path_session(const struct pv_path *path, const struct pv_params *params,
				   const struct pv_node *node, unsigned int hop,
				   struct pv_epoch_range epochs, struct pv_error *error);

/*
 * Fills @params for @path. Fails if a link is missing or its MTU is too small, or if the protocol
 * cannot cross a service on the path. @params points into @network, which must outlive it.
 */
PV_MUST_CHECK int pv_path_params(const struct pv_path *path, const struct pv_network *network,
				 struct pv_params *params, struct pv_error *error);
