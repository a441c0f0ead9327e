/* SPDX-License-Identifier: BSD-3-Clause */
/* A source asks for each epoch of each path, some time before the epoch begins, until it has it. */
#pragma once

#include "inband/exchange.h"

/* Sends a request for @path if one is due. Returns false if that has to wait for the rate. */
bool pv_renewal_tick(struct pv_exchange *exchange, struct pv_path_state *path);
