/* SPDX-License-Identifier: BSD-3-Clause */
/* The commands of pv-trafficgen. Each works like main() and returns the exit status. */
#pragma once

int trafficgen_bench(int argc, char **argv);
int trafficgen_run(int argc, char **argv);
