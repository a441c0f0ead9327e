/* SPDX-License-Identifier: BSD-3-Clause */
/* The command line of pv-trafficgen run. These functions exit on a usage error. */
#pragma once

#include "config/process.h"
#include "lab/lab.h"
#include "lab/sizes.h"

/* The outer UDP source port can tell this many flows apart. */
#define RUN_MAX_FLOWS 16384

enum run_format {
	RUN_TABLE,
	RUN_JSON,
	RUN_CSV,
};

/* The share of the packets, from 0 to 1, that each injected fault affects. */
struct run_faults {
	double invalid;
	double loss;
	double reorder;
};

struct run_arguments {
	/* The user's own lab and the ports to its device, if --lab is given. */
	const char *folder;
	const char *ports[2];
	unsigned int n_ports;
	/* The lab that the run generates otherwise. */
	struct pv_lab lab;

	unsigned int hop; /* the hop position of the device under test */
	bool hop_given;
	bool plain;
	struct pv_cores cores;
	char **eal_args;
	int n_eal_args;

	uint64_t rate; /* 0 for as fast as it goes */
	uint64_t duration_ns;
	bool search;
	size_t memory_len;
	unsigned int flows;
	unsigned int sessions; /* flow f is in session f % sessions */
	const char *capture;
	struct pv_sizes sizes;
	struct run_faults faults;
	enum run_format format;
};

/* Fills @args from the command line. @args keeps pointers into @argv. */
void run_arguments_parse(struct run_arguments *args, int argc, char **argv);

/* Chooses the default hop, and checks the arguments that depend on the path's @params. */
void run_arguments_fit(struct run_arguments *args, const struct pv_params *params);
