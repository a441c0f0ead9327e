/* SPDX-License-Identifier: BSD-3-Clause */
/* Decodes the text of labels, and spells it in the characters that names may have. */
#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "scenario/label.h"
#include "util/compiler.h"
#include "util/utf8.h"

#define FIRST_ACCENTED 0xc0
#define LAST_CHARACTER 0x10ffff

/* From FIRST_ACCENTED on: the plain letters of Latin-1 and Latin Extended-A, and HTML's names. */
static const char plain_letters[] =
	"AAAAAAACEEEEIIIIDNOOOOO-OUUUUYTsaaaaaaaceeeeiiiidnooooo-ouuuuyty"
	"AaAaAaCcCcCcCcDdDdEeEeEeEeEeGgGgGgGgHhHhIiIiIiIiIiIiJjKkkLlLlLlL"
	"lLlNnNnNnnNnOoOoOoOoRrRrRrSsSsSsSsTtTtTtUuUuUuUuUuUuWwYyYZzZzZzs";
static const char *const entity_names[] = {
	"Agrave", "Aacute", "Acirc",  "Atilde", "Auml",	  "Aring",  "AElig", "Ccedil",
	"Egrave", "Eacute", "Ecirc",  "Euml",	"Igrave", "Iacute", "Icirc", "Iuml",
	"ETH",	  "Ntilde", "Ograve", "Oacute", "Ocirc",  "Otilde", "Ouml",  "times",
	"Oslash", "Ugrave", "Uacute", "Ucirc",	"Uuml",	  "Yacute", "THORN", "szlig",
	"agrave", "aacute", "acirc",  "atilde", "auml",	  "aring",  "aelig", "ccedil",
	"egrave", "eacute", "ecirc",  "euml",	"igrave", "iacute", "icirc", "iuml",
	"eth",	  "ntilde", "ograve", "oacute", "ocirc",  "otilde", "ouml",  "divide",
	"oslash", "ugrave", "uacute", "ucirc",	"uuml",	  "yacute", "thorn", "yuml",
};

static bool is_character(unsigned long code)
{
	return code != 0 && code <= LAST_CHARACTER && (code < 0xd800 || code > 0xdfff);
}

/* Returns the character at *@text, and steps over it. A byte that is not UTF-8 is Latin-1. */
static uint32_t next_character(const char **text)
{
	static const uint32_t least[] = { 0, 0x80, 0x800, 0x10000 };
	const uint8_t *bytes = (const uint8_t *)(*text)++;
	const unsigned int more = (bytes[0] >= 0xc0) + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	uint32_t code = bytes[0] & 0x7fU >> more;

	for (unsigned int i = 1; i <= more; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return bytes[0];
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (more == 0 || code < least[more] || !is_character(code))
		return bytes[0];
	*text += more;
	return code;
}

/* Returns the character of the entity at *@text and steps over it, or returns 0 if it has none. */
static uint32_t next_entity(const char **text)
{
	const char *name = *text + 1;
	unsigned long code = 0;
	char *end = NULL;

	if (**text != '&')
		return 0;
	if (name[0] == '#' && tolower((unsigned char)name[1]) == 'x')
		code = strtoul(name + 2, &end, 16);
	else if (name[0] == '#')
		code = strtoul(name + 1, &end, 10);
	if (is_character(code) && *end == ';') {
		*text = end + 1;
		return (uint32_t)code;
	}
	for (uint32_t i = 0; i < PV_COUNT(entity_names); i++) {
		const size_t len = strlen(entity_names[i]);

		if (strncmp(name, entity_names[i], len) == 0 && name[len] == ';') {
			*text = name + len + 1;
			return FIRST_ACCENTED + i;
		}
	}
	return 0;
}

char *pv_label_clean(const char *text)
{
	char *label = malloc(2 * strlen(text) + 1), *out = label;
	bool after_space = false;

	while (label != NULL && *text != '\0') {
		uint32_t code = next_entity(&text);

		code = code != 0 ? code : next_character(&text);
		/* These are the control characters, the space and the no-break space. */
		if (code <= ' ' || (code >= 0x7f && code <= 0xa0)) {
			after_space = out != label;
			continue;
		}
		if (after_space)
			*out++ = ' ';
		after_space = false;
		out += pv_utf8_encode(out, code);
	}
	if (label != NULL)
		*out = '\0';
	return label;
}

/* Returns the letter or digit that stands for @code in a name, or a hyphen if there is none. */
static char plain_letter(uint32_t code)
{
	if (code >= FIRST_ACCENTED && code - FIRST_ACCENTED < strlen(plain_letters))
		return plain_letters[code - FIRST_ACCENTED];
	if (code < 0x80 && (isalnum((int)code) || code == '_' || code == '.'))
		return (char)code;
	return '-';
}

void pv_label_to_name(const char *label, char *name, size_t size)
{
	size_t len = 0;

	while (*label != '\0' && len + 1 < size) {
		const uint32_t code = next_character(&label);
		const char letter = plain_letter(code);

		if (code >= 0x300 && code <= 0x36f) /* an accent that follows its letter */
			continue;
		if (isalnum((unsigned char)letter) ||
		    (len != 0 && isalnum((unsigned char)name[len - 1])))
			name[len++] = letter;
	}
	while (len > 0 && !isalnum((unsigned char)name[len - 1]))
		len--;
	name[len] = '\0';
}
