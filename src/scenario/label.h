/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns what a file calls a node into clean text, and that into a name. */
#pragma once

#include <stddef.h>

/*
 * Returns @text as valid UTF-8 on one line, with single spaces between its words, or NULL if memory
 * runs out. Bytes that are not UTF-8 are read as Latin-1. It decodes the entities that GML has for
 * other characters than ASCII, such as &#252; and &uuml;. The caller frees the result.
 */
char *pv_label_clean(const char *text);

/*
 * Writes the letters and digits of the clean @label into the @size bytes of @name, without accents,
 * and with a hyphen for whatever else is between them. The result is empty or a valid name.
 */
void pv_label_to_name(const char *label, char *name, size_t size);
