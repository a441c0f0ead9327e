/* SPDX-License-Identifier: BSD-3-Clause */
/* Hashes a text in one form, whatever its encoding and its line endings. */
#include <sodium.h>

#include "util/utf8.h"
#include "yaml/text_digest.h"

struct hasher {
	crypto_hash_sha256_state state;
	uint8_t last; /* the byte before, as the file has it */
	size_t len;
	uint8_t waiting[256];
};

/* Adds one byte of UTF-8. CR and CR LF become LF. */
static void add_byte(struct hasher *hasher, uint8_t byte)
{
	if (byte != '\n' || hasher->last != '\r')
		hasher->waiting[hasher->len++] = byte == '\r' ? '\n' : byte;
	hasher->last = byte;
	if (hasher->len == sizeof(hasher->waiting)) {
		crypto_hash_sha256_update(&hasher->state, hasher->waiting, hasher->len);
		hasher->len = 0;
	}
}

/* Adds the character @code in UTF-8. */
static void add_character(struct hasher *hasher, uint32_t code)
{
	uint8_t bytes[PV_UTF8_MAX_LEN];
	const size_t len = pv_utf8_encode(bytes, code);

	for (size_t i = 0; i < len; i++)
		add_byte(hasher, bytes[i]);
}

/* Adds @text, which is UTF-16 and starts with its byte-order mark. */
static void add_utf16(struct hasher *hasher, struct pv_span text)
{
	const size_t high = text.data[0] == 0xff;
	uint32_t surrogate = 0;

	for (size_t at = 2; at + 1 < text.len; at += 2) {
		const uint32_t unit = (uint32_t)text.data[at + high] << 8 | text.data[at + !high];

		if ((unit & 0xfc00) == 0xd800)
			surrogate = unit & 0x3ff;
		else if ((unit & 0xfc00) == 0xdc00)
			add_character(hasher, 0x10000 + (surrogate << 10 | (unit & 0x3ff)));
		else
			add_character(hasher, unit);
	}
}

static bool starts_with(struct pv_span text, const char *mark)
{
	return text.len >= strlen(mark) && memcmp(text.data, mark, strlen(mark)) == 0;
}

struct pv_digest pv_text_digest(struct pv_span text)
{
	struct hasher hasher = { .last = '\n' };
	struct pv_digest digest;

	crypto_hash_sha256_init(&hasher.state);
	if (starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff"))
		add_utf16(&hasher, text);
	else
		for (size_t at = starts_with(text, "\xef\xbb\xbf") ? 3 : 0; at < text.len; at++)
			add_byte(&hasher, text.data[at]);
	if (hasher.last != '\n')
		add_byte(&hasher, '\n');
	crypto_hash_sha256_update(&hasher.state, hasher.waiting, hasher.len);
	crypto_hash_sha256_final(&hasher.state, digest.bytes);
	return digest;
}

const char *pv_format_digest(char text[PV_DIGEST_TEXT_SIZE], const struct pv_digest *digest)
{
	return sodium_bin2hex(text, PV_DIGEST_TEXT_SIZE, digest->bytes, sizeof(digest->bytes));
}
