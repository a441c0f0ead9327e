/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A generation is all that counts and records take from one loading of a node's files. It is a
 * copy, since its last record is written after a reload has freed the configuration.
 */
#pragma once

#include "config/config.h"
#include "evidence/ranges.h"

struct pv_generation {
	uint32_t number; /* counts the node's reloads */
	uint64_t interval_ms;
	struct pv_ranges ranges;

	/* Workers do not read the rest. */
	uint64_t from_ms;  /* when it came into force */
	uint64_t grace_ms; /* how long a record waits for the packets that are in flight */
	unsigned int retention_days;
	struct pv_digest network_digest;
	struct pv_digest policy_digest;
	struct pv_generation_node {
		uint32_t id;
		bool service;
		char name[PV_NAME_SIZE];
	} *nodes; /* sorted by id */
	size_t n_nodes;
	struct pv_generation *next; /* the one that a reload has put in its place */
};

/* Returns the generation of @config, or NULL if memory runs out. */
struct pv_generation *pv_generation_new(const struct pv_config *config);

/* Frees @generation, which may be NULL, but not the next one. */
void pv_generation_free(struct pv_generation *generation);

/* Puts @next in the place of the latest @generation from @now_ms on. Another thread may call it. */
void pv_generation_succeed(struct pv_generation *generation, struct pv_generation *next,
			   uint64_t now_ms);

/* Returns the node with @id, or NULL. */
const struct pv_generation_node *pv_generation_node(const struct pv_generation *generation,
						    uint32_t id);
