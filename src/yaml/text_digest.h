/* SPDX-License-Identifier: BSD-3-Clause */
/* The digest by which operators and programs tell whether two copies of a typed file agree. */
#pragma once

#include "crypto/sha.h"

#define PV_DIGEST_TEXT_SIZE (2 * sizeof(struct pv_digest) + 1)

/*
 * Returns the SHA-256 of @text in UTF-8, without a byte-order mark, and with one LF at the end of
 * each line. For a file in that form, this is what sha256sum prints. @text may also be in UTF-16
 * with a byte-order mark.
 */
struct pv_digest pv_text_digest(struct pv_span text);

/* Writes @digest in lower-case hexadecimal, and returns @text. */
const char *pv_format_digest(char text[PV_DIGEST_TEXT_SIZE], const struct pv_digest *digest);
