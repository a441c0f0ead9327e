/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A tally is a table of fixed size that counts packets by interval, path, direction and address
 * ranges. One thread owns it at a time. It never allocates, and a packet for which it has no row
 * still counts as such.
 */
#pragma once

#include "core/session.h"

enum pv_outcome {
	PV_OUTCOME_SENT,
	PV_OUTCOME_VALIDATED,
	PV_OUTCOME_REFUSED,
	PV_OUTCOMES,
};

struct pv_volume {
	uint64_t packets;
	uint64_t bytes;
};

static inline void pv_volume_add(struct pv_volume *sum, struct pv_volume more)
{
	sum->packets += more.packets;
	sum->bytes += more.bytes;
}

enum pv_direction {
	PV_DIRECTION_UNKNOWN, /* the row has no path */
	PV_DIRECTION_FORWARD, /* from the path's source to its destination */
	PV_DIRECTION_REVERSE,
};

/* Rows are written in the order of these bytes, which keeps those of one path together. */
struct pv_tally_key {
	uint8_t path[16];     /* the start of the session's digest, or zeros */
	struct pv_leg_id leg; /* by which a report joins a router's counts to a path, or zeros */
	uint64_t interval;    /* the time in milliseconds, divided by the generation's interval */
	uint32_t generation;  /* its number */
	uint32_t direction;
	uint32_t from; /* 1 plus the index of the source address's range, or 0 */
	uint32_t to;
};

/* What a record says of a path. The session may be gone by the time that it is written. */
struct pv_tally_path {
	const struct pv_protocol *protocol; /* NULL if the row has no path */
	struct pv_options options;
	unsigned int hops;
	uint32_t nodes[PV_MAX_HOPS + 1];
	char name[PV_NAME_SIZE];
};

struct pv_tally_row {
	struct pv_tally_key key;
	struct pv_volume volumes[PV_OUTCOMES];
	uint64_t uncounted; /* packets that were sent or validated, and found no row of their own */
	uint32_t slot;	    /* its place in the index */
	struct pv_tally_path path;
};

struct pv_tally {
	struct pv_tally_row *rows;
	uint32_t n_rows;
	uint32_t max_rows;
	uint32_t n_refusal_rows; /* the rows that a refused packet has opened */
	bool overrun;		 /* some packet is not counted at all */
	uint32_t *index;	 /* a hash table of 1 plus the indexes of rows */
	uint32_t index_mask;
	uint64_t seed[2];
};

/* Makes a tally with room for the counts of @rows keys. Returns NULL if memory runs out. */
struct pv_tally *pv_tally_new(uint32_t rows);
void pv_tally_free(struct pv_tally *tally);

/* Counts a packet of @len bytes under @key. @session is NULL if the key has no path. */
void pv_tally_count(struct pv_tally *tally, const struct pv_tally_key *key,
		    const struct pv_session *session, enum pv_outcome outcome, size_t len);

/* Adds the counts of @other to @tally, and empties @other. */
void pv_tally_take(struct pv_tally *tally, struct pv_tally *other);

/*
 * Moves the rows of @generation, up to those of @interval, to the end of the rows and out of the
 * tally. Returns how many those are. They follow the last row, and last until the next count.
 */
uint32_t pv_tally_split(struct pv_tally *tally, uint32_t generation, uint64_t interval);
