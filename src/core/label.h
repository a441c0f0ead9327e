/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The first byte of every MAC and PRF input.
 *
 * Raw CBC-MAC can be forged when one input is a prefix of another. So each purpose has a label,
 * and the label either fixes the input's length or is followed by it. docs/wire-format.md lists
 * them too.
 */
#pragma once

enum pv_label {
	PV_LABEL_EPOCH_KEY = 0x01,	      /* 1 block */
	PV_LABEL_CONTROL = 0x02,	      /* 4 blocks */
	PV_LABEL_EPIC_HOP = 0x10,	      /* 1 block */
	PV_LABEL_EPIC_NODE_KEY = 0x11,	      /* 1 block */
	PV_LABEL_EPIC_HOST_KEY = 0x12,	      /* 1 block */
	PV_LABEL_EPIC_END_KEY = 0x13,	      /* 1 block */
	PV_LABEL_EPIC_L1_PROOF = 0x14,	      /* 2 blocks */
	PV_LABEL_EPIC_PROOF = 0x15,	      /* 3 blocks */
	PV_LABEL_EPIC_END_PROOF = 0x16,	      /* followed by the lengths */
	PV_LABEL_OPT_KEY = 0x20,	      /* 2 blocks */
	PV_LABEL_OPT_OPV = 0x21,	      /* 4 blocks */
	PV_LABEL_OPT_OV = 0x22,		      /* 3 blocks */
	PV_LABEL_OPT_FIRST_PVF = 0x23,	      /* 3 blocks */
	PV_LABEL_OPT_STEP = 0x24,	      /* 2 blocks */
	PV_LABEL_OPT_TRACE_STEP = 0x25,	      /* 3 blocks */
	PV_LABEL_ICING_MASK = 0x30,	      /* 1 block */
	PV_LABEL_ICING_TAG = 0x31,	      /* 1 block */
	PV_LABEL_ICING_CONSENT = 0x32,	      /* 3 blocks */
	PV_LABEL_SYMPHONY_KEY = 0x40,	      /* 2 blocks */
	PV_LABEL_SYMPHONY_FIRST_SIGMA = 0x41, /* 5 blocks */
	PV_LABEL_SYMPHONY_PROOF = 0x42,	      /* 6 blocks */
	PV_LABEL_SYMPHONY_STEP = 0x43,	      /* 2 blocks */
	PV_LABEL_SYMPHONY_LAYER_KEY = 0x44,   /* 1 block */
	PV_LABEL_SYMPHONY_BINDING = 0x45,     /* 5 blocks */
	PV_LABEL_ATOMOS_SAS_STEP = 0x50,      /* of a hash */
};
