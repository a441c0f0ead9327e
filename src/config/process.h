/* SPDX-License-Identifier: BSD-3-Clause */
/* The settings of a node that concern its process: its cores, and how it can be watched. */
#pragma once

#include "config/document.h"
#include "core/stamp.h"

struct pv_cores {
	uint16_t cpu[PV_MAX_WORKERS]; /* of each worker */
	unsigned int count;	      /* 0 for one worker, on whichever core DPDK is given */
};

struct pv_process {
	struct pv_cores cores;
	char *control_socket;
	struct pv_address metrics_address;
	uint16_t metrics_port; /* 0 if there is no endpoint */
};

/* Adds CPUs, as in 2,4-6. In the form of a parser of parse.h. */
PV_MUST_CHECK int pv_parse_cores(const char *text, struct pv_cores *cores, struct pv_error *error);

void pv_process_read(struct pv_process *process, struct pv_doc *doc);

/* The socket of the node whose file is @doc, which need be right in nothing else. Free it. */
char *pv_process_socket(struct pv_doc *doc);
