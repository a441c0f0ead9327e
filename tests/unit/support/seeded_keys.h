/* SPDX-License-Identifier: BSD-3-Clause */
/* Keys and nonces that a test or a saved fuzzing input can repeat. */
#pragma once

#include <stdint.h>

/* Makes pv_random() and libsodium follow @seed from now on. */
void rig_seed_keys(uint64_t seed);
