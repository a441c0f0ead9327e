/* SPDX-License-Identifier: BSD-3-Clause */
/* The operations of an AES back end. crypto/aes.h describes what each of them must do. */
#pragma once

#include <stdbool.h>

#include "crypto/block.h"

struct pv_aes;

struct pv_aes_backend {
	const char *name;
	bool (*usable)(void);		 /* NULL if every CPU runs it */
	int (*open)(struct pv_aes *aes); /* may be NULL, and so may close */
	void (*close)(struct pv_aes *aes);
	void (*prf)(struct pv_aes *aes, const struct pv_aes_key *key, const struct pv_block *in,
		    struct pv_block *out, unsigned int n);
	void (*invert)(struct pv_aes_key *key); /* NULL if one expanded key serves both ways */
	void (*decrypt)(struct pv_aes *aes, const struct pv_aes_key *key, const struct pv_block *in,
			struct pv_block *out, unsigned int n);
	void (*mac)(struct pv_aes *aes, const struct pv_block *keys,
		    const struct pv_block *const *message, unsigned int blocks,
		    struct pv_block *tags, unsigned int n);
	void (*expand)(const struct pv_block *keys, struct pv_aes_keys *out, unsigned int n);
	void (*mac_with)(struct pv_aes *aes, const struct pv_aes_keys *keys,
			 const struct pv_block *const *message, unsigned int blocks,
			 struct pv_block *tags, unsigned int n);
	void (*absorb)(struct pv_aes *aes, const struct pv_aes_keys *keys,
		       const struct pv_span *spans, struct pv_block *state, unsigned int n);
};

struct pv_aes {
	/* Schedules that last for one call are kept here, where pv_aes_free() wipes them. */
	struct pv_aes_keys schedules;
	const struct pv_aes_backend *backend;
	void *library; /* the portable back end's OpenSSL contexts */
};

extern const struct pv_aes_backend pv_aes_vaes512;
extern const struct pv_aes_backend pv_aes_vaes;
extern const struct pv_aes_backend pv_aes_ni;
extern const struct pv_aes_backend pv_aes_armv8;
extern const struct pv_aes_backend pv_aes_portable;
