/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

int trafficgen_bench(int argc, char **argv);
int trafficgen_run(int argc, char **argv);
