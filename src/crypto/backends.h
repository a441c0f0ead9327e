/* SPDX-License-Identifier: BSD-3-Clause */
/* Chooses the fastest back ends, or those that PATHVAL_AES and PATHVAL_SHA name. */
#pragma once

#include "crypto/sha.h"
#include "util/error.h"

struct pv_aes *pv_aes_choose(struct pv_error *error);
const struct pv_sha *pv_sha_choose(struct pv_error *error);
