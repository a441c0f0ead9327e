/* SPDX-License-Identifier: BSD-3-Clause */
/* Carries out the commands that a live node gets on its control socket. */
#pragma once

#include "daemon/reloader.h"

/* The version that a request must name. */
#define PV_CONTROL_VERSION 1

struct pv_commands {
	const struct pv_runtime *runtime;
	struct pv_reloader *reloader;
	json_int_t trace; /* the number of the present trace */
};

/* Returns the answer to @request, or NULL if memory runs out. It takes the runtime's lock. */
json_t *pv_commands_answer(struct pv_commands *commands, json_t *request);
