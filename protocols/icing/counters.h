/* SPDX-License-Identifier: BSD-3-Clause */
/* The indices of ICING's counters in batch->counters. icing.c gives their names. */
#pragma once

enum {
	ICING_POP_KEYS_MADE,
	ICING_POP_KEYS_EVICTED,
	ICING_TAG_KEYS_MADE,
	ICING_TAG_KEYS_EVICTED,
	ICING_PATHS_EVICTED,
	ICING_PACKETS_HELD,
	ICING_ERRORS_SUPPRESSED,
};
