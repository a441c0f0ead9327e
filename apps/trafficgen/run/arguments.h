/* SPDX-License-Identifier: BSD-3-Clause */
/* What the user asks of pv-trafficgen run. Every function here exits if it cannot be done. */
#pragma once

#include "apps/trafficgen/run/sizes.h"
#include "config/process.h"
#include "lab/lab.h"

/* As many as the outer UDP source port tells apart. */
#define RUN_MAX_FLOWS 16384

enum run_format {
	RUN_TABLE,
	RUN_JSON,
	RUN_CSV,
};

/* Shares from 0 to 1. */
struct run_faults {
	double invalid;
	double loss;
	double reorder;
};

struct run_arguments {
	/* Either the user has a lab and a device, */
	const char *folder;
	const char *ports[2];
	unsigned int n_ports;
	/* or the run makes its own. */
	struct pv_lab lab;

	unsigned int hop; /* the device's place on the path */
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
	const char *capture;
	struct run_sizes sizes;
	struct run_faults faults;
	enum run_format format;
};

void run_arguments_parse(struct run_arguments *args, int argc, char **argv);

/* Settles and checks what depends on the path. */
void run_arguments_fit(struct run_arguments *args, const struct pv_params *params);
