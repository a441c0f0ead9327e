/* SPDX-License-Identifier: BSD-3-Clause */
/* Key files, and public keys as text. docs/reference/configuration.md has the formats. */
#pragma once

#include "crypto/identity.h"
#include "util/files.h"

#define PV_PUBLIC_KEY_TEXT_SIZE \
	sodium_base64_ENCODED_LEN(sizeof(struct pv_public_key), sodium_base64_VARIANT_ORIGINAL)

/*
 * Prints the file of a new random key, and sets @public_key. The caller wipes the stream's buffer.
 */
void pv_key_file_print(FILE *out, struct pv_public_key *public_key);

/*
 * Writes a new random key to @path, which must not exist, and sets @public_key to its public part.
 */
PV_MUST_CHECK int pv_key_file_create(const char *path, struct pv_public_key *public_key,
				     struct pv_error *error);

/* Loads the keys in @path, unless others can read that file. The caller wipes @identity. */
PV_MUST_CHECK int pv_key_file_load(struct pv_files files, const char *path,
				   struct pv_identity *identity, struct pv_error *error);

/* Formats @key in base64, and returns @text. */
const char *pv_format_public_key(char text[PV_PUBLIC_KEY_TEXT_SIZE],
				 const struct pv_public_key *key);

/* Parses what pv_format_public_key() writes, in the form of the parsers of util/parse.h. */
PV_MUST_CHECK int pv_parse_public_key(const char *text, struct pv_public_key *key,
				      struct pv_error *error);
