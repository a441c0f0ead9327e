/* SPDX-License-Identifier: BSD-3-Clause */
/* Chooses the fastest back ends, or those that PATHVAL_AES and PATHVAL_SHA name. */
#pragma once

#include "crypto/sha.h"
#include "util/error.h"

/* Opens the AES back end, which the caller frees with pv_aes_free(). Returns NULL on failure. */
struct pv_aes *pv_aes_choose(struct pv_error *error);

/* Returns the SHA-256 back end, which needs no freeing, or NULL on failure. */
const struct pv_sha *pv_sha_choose(struct pv_error *error);
