/* SPDX-License-Identifier: BSD-3-Clause */
/* A source asks for each epoch of each path, some time before the epoch begins, until it has it. */
#pragma once

#include "inband/exchange.h"

/* Sends a request for @path if one is due and the rate allows it. Returns whether it did. */
bool pv_renewal_tick(struct pv_exchange *exchange, struct pv_path_state *path);
