/* SPDX-License-Identifier: BSD-3-Clause */
/* Key files, and public keys as text. docs/reference/configuration.md has the formats. */
#pragma once

#include "crypto/identity.h"
#include "util/error.h"

#define PV_PUBLIC_KEY_TEXT_SIZE \
	sodium_base64_ENCODED_LEN(sizeof(struct pv_public_key), sodium_base64_VARIANT_ORIGINAL)

/* Makes a new key. It never replaces a file. */
PV_MUST_CHECK int pv_key_file_create(const char *path, struct pv_public_key *public_key,
				     struct pv_error *error);

/* Refuses a file that others can read. The caller wipes @identity. */
PV_MUST_CHECK int pv_key_file_load(const char *path, struct pv_identity *identity,
				   struct pv_error *error);

const char *pv_format_public_key(char text[PV_PUBLIC_KEY_TEXT_SIZE],
				 const struct pv_public_key *key);
PV_MUST_CHECK int pv_parse_public_key(const char *text, struct pv_public_key *key,
				      struct pv_error *error);
