/* SPDX-License-Identifier: BSD-3-Clause */
/* Checks the device's work: the rest of the path must deliver a sample of its packets unchanged. */
#pragma once

#include "apps/trafficgen/run/tally.h"

PV_MUST_CHECK int run_verify(struct run_tally *tally, const struct run_round *round,
			     struct pv_error *error);
