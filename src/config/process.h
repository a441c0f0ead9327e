/* SPDX-License-Identifier: BSD-3-Clause */
/* The settings that concern a node's process: its cores, control socket and metrics endpoint. */
#pragma once

#include "core/stamp.h"
#include "yaml/document.h"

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

/* Appends a list of CPUs such as 2,4-6 to @cores, in the form of the parsers of util/parse.h. */
PV_MUST_CHECK int pv_parse_cores(const char *text, struct pv_cores *cores, struct pv_error *error);

/* Reads @process from a node's file. The caller frees process->control_socket. */
void pv_process_read(struct pv_process *process, struct pv_doc *doc);

/*
 * Returns the path of the control socket of the node whose file is @doc, or NULL. It reads only the
 * settings name and control_socket, so the others may be wrong. The caller frees the path.
 */
char *pv_process_socket(struct pv_doc *doc);
