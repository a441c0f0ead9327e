/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The labels, one of which is the first byte of every MAC and PRF input.
 *
 * Raw CBC-MAC can be forged when one input is a prefix of another under the same key. So each
 * purpose has a label, and the label either fixes the input's length or is followed by it.
 *
 * This file has the labels that are used outside the protocols. No two protocols share a key, so
 * each has its own labels in its folder. docs/reference/wire-format.md lists them all.
 */
#pragma once

enum pv_label {
	PV_LABEL_EPOCH_KEY = 0x01,  /* 1 block */
	PV_LABEL_CONTROL = 0x02,    /* 4 blocks */
	PV_LABEL_PROBE_KEY = 0x03,  /* 2 blocks */
	PV_LABEL_PROBE = 0x04,	    /* 4 blocks */
	PV_LABEL_SKETCH_PAD = 0x05, /* 2 blocks */
	PV_LABEL_SKETCH = 0x06,	    /* followed by the length */
};
