/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads and writes key files, which hold a heading and a node's seed in base64. */

#include "network/key_file.h"
#include "util/memory.h"

#define BASE64 sodium_base64_VARIANT_ORIGINAL

#define VERSION "1"

static const char heading[] = PV_KEY_FILE_MAGIC " " VERSION " ";

/* Decodes base64 @text into @out. Returns false unless it holds exactly @len bytes. */
static bool decode(void *out, size_t len, const char *text)
{
	size_t got;

	return sodium_base642bin(out, len, text, strlen(text), " \r\n", &got, NULL, BASE64) == 0 &&
	       got == len;
}

void pv_key_file_print(FILE *out, struct pv_public_key *public_key)
{
	struct {
		uint8_t seed[PV_SEED_LEN];
		char text[sodium_base64_ENCODED_LEN(PV_SEED_LEN, BASE64)];
		struct pv_identity identity;
	} secret;

	pv_random(secret.seed, sizeof(secret.seed));
	pv_identity_derive(&secret.identity, secret.seed);
	*public_key = secret.identity.public_key;
	sodium_bin2base64(secret.text, sizeof(secret.text), secret.seed, sizeof(secret.seed),
			  BASE64);
	fprintf(out, "%s%s\n", heading, secret.text);
	sodium_memzero(&secret, sizeof(secret));
}

int pv_key_file_create(const char *path, struct pv_public_key *public_key, struct pv_error *error)
{
	char stream_buffer[128];
	struct pv_output output;
	int ret = pv_output_open(&output, path, PV_FILE_SECRET | PV_FILE_NEW, error);

	if (ret < 0)
		return ret;
	setvbuf(output.stream, stream_buffer, _IOFBF, sizeof(stream_buffer));
	pv_key_file_print(output.stream, public_key);
	ret = pv_output_commit(&output, error);
	sodium_memzero(stream_buffer, sizeof(stream_buffer));
	return ret;
}

/*
 * Returns true for the heading of a key file of another version. The caller does not quote the
 * version: in a damaged file, the key may stand in its place.
 */
static bool has_other_version(const char *text)
{
	const size_t at = strlen(PV_KEY_FILE_MAGIC " ");
	size_t digits;

	if (strncmp(text, heading, at) != 0 || strncmp(text, heading, strlen(heading)) == 0)
		return false;
	digits = strspn(text + at, "0123456789");
	return digits != 0 && text[at + digits] == ' ';
}

int pv_key_file_load(struct pv_files files, const char *path, struct pv_identity *identity,
		     struct pv_error *error)
{
	uint8_t seed[PV_SEED_LEN];
	const char *start;
	size_t len;
	char *text;
	int ret = pv_files_read(files, path, PV_FILE_SECRET, &text, &len, error);

	if (ret == -ENOENT)
		pv_error_append(error, "; restore the key, or make one with: pvctl keygen %s",
				path);
	if (ret < 0)
		return ret;
	start = pv_text_after_bom(text);
	if (strncmp(start, heading, strlen(heading)) == 0 &&
	    decode(seed, sizeof(seed), start + strlen(heading)))
		pv_identity_derive(identity, seed);
	else if (has_other_version(start))
		ret = pv_fail(error, EINVAL, "%s: this release reads version %s; upgrade pathval",
			      path, VERSION);
	else
		ret = pv_fail(
			error, EINVAL,
			"%s: this is not a pathval key file; name a file that pvctl keygen made",
			path);
	sodium_memzero(seed, sizeof(seed));
	pv_secret_free(text);
	return ret;
}

const char *pv_format_public_key(char text[PV_PUBLIC_KEY_TEXT_SIZE],
				 const struct pv_public_key *key)
{
	return sodium_bin2base64(text, PV_PUBLIC_KEY_TEXT_SIZE, (const uint8_t *)key, sizeof(*key),
				 BASE64);
}

int pv_parse_public_key(const char *text, struct pv_public_key *key, struct pv_error *error)
{
	/* The text is not quoted back, in case somebody has pasted a secret. */
	if (!decode(key, sizeof(*key), text))
		return pv_fail(error, EINVAL,
			       "this is not a public key; paste the line that pvctl keygen prints");
	return 0;
}
