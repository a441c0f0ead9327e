/* SPDX-License-Identifier: BSD-3-Clause */
/* A source's measurement of one path: three rounds of questions, and trials while it is idle. */
#pragma once

#include "locate/responder.h"
#include "locate/suspects.h"

struct pv_measurement {
	uint64_t serial; /* 0 if there is none */
	bool running;
	bool logged;		       /* its result goes into the log */
	struct pv_digest digest;       /* of the path's parameters, which finds it after a reload */
	struct pv_observations result; /* complete once it is no longer running */
	const char *failure;	       /* or else why there is none */

	struct pv_locate_question question; /* its charter is filled in for each sending */
	uint64_t round_ns;		    /* when the present round began */
	uint64_t deadline_ns;		    /* when it ends, whoever has answered */
	uint64_t asked_ns;
	uint64_t answered; /* a bit for each hop that has answered in this round */
	uint64_t heard;	   /* for each that has answered in any */
	uint64_t counting; /* and for each that has begun to count in time */
	bool in_probes;	   /* the questions cross the path in probes too */
	uint64_t rtt_ns;
	bool has_offset;
	int64_t offset_ns; /* by how much the destination's clock is ahead */

	uint64_t trials_ns;	   /* when the present stretch of trials began */
	struct pv_traffic traffic; /* at that time */
	unsigned int trials;	   /* sent since then */
	unsigned int trial_rate;   /* each second, in this stretch */
};

/* Begins to measure the path of @state for @seconds, in the zeroed @measurement. */
void pv_measurement_start(struct pv_measurement *measurement, const struct pv_agent_context *ctx,
			  const struct pv_path_state *state, unsigned int seconds);

/* Takes a verified answer, if it belongs to @measurement. */
void pv_measurement_hear(struct pv_measurement *measurement, const struct pv_locate_answer *answer,
			 uint64_t now_ns);

/* Sends what is due. Returns true if the measurement has just ended. */
bool pv_measurement_tick(struct pv_measurement *measurement, struct pv_responder *responder);
