/* SPDX-License-Identifier: BSD-3-Clause */
/* A path as people name it, and the terms that follow from it in a network. */
#pragma once

#include "config/network.h"
#include "core/session.h"

struct pv_path {
	char name[PV_NAME_SIZE];
	const struct pv_protocol *protocol;
	struct pv_options options;
	bool backup; /* it stands in for another */
	unsigned int hops;
	const struct pv_net_node *node[PV_MAX_HOPS + 1]; /* from the source to the destination */
	uint16_t block[PV_MAX_HOPS +
		       1]; /* of each node's tags: at first the low bits of the source's id */
};

/* Adds the next node to a path that has its source. In the form of a parser of parse.h. */
PV_MUST_CHECK int pv_path_extend(const char *name, const struct pv_network *network,
				 struct pv_path *path, struct pv_error *error);

/* The session's number. It comes from the name, so that reordering a file changes nothing. */
uint32_t pv_path_number(const struct pv_path *path);

/* Whether every block is that of its source. */
bool pv_path_has_own_tags(const struct pv_path *path);

/* Which of its nodes @node is, or -1. */
int pv_path_hop_of(const struct pv_path *path, const struct pv_net_node *node);

/* As pv_session_new(), with the path's names. */
struct pv_session *pv_path_session(const struct pv_path *path, const struct pv_params *params,
				   const struct pv_node *node, unsigned int hop,
				   struct pv_epoch_range epochs, struct pv_error *error);

/* Fails if a link is missing or too narrow. The terms point into @network. */
PV_MUST_CHECK int pv_path_params(const struct pv_path *path, const struct pv_network *network,
				 struct pv_params *params, struct pv_error *error);
