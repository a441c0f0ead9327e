/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests every AES back end that this CPU runs against OpenSSL. */
#include <stdlib.h>

#include "tests/unit/support/rig.h"

#define MAX_BLOCKS 5
#define LONG_COLUMN (2 * PV_AES_BURST + 3)

static uint64_t seed;

/* Allocates a random column of exactly the size that crypto/aes.h asks for, for ASan's sake. */
static struct pv_block *new_column(unsigned int n)
{
	size_t len = PV_ROUND_UP((size_t)n, PV_AES_LANES) * sizeof(struct pv_block);
	struct pv_block *column = malloc(len);

	assert_non_null(column);
	rig_fill(&seed, column, len);
	return column;
}

static void assert_mac(const struct pv_block *tag, const struct pv_block *key, const void *message,
		       size_t len)
{
	struct pv_block wanted = reference_mac(key, message, len);

	assert_memory_equal(tag, &wanted, sizeof(wanted));
}

static void fips_197_example(void **state)
{
	struct pv_block key, plain, tag;

	for (uint8_t i = 0; i < PV_BLOCK_LEN; i++) {
		key.bytes[i] = i;
		plain.bytes[i] = (uint8_t)(0x11 * i);
	}
	tag = pv_aes_mac_one(*state, &key, &plain, sizeof(plain));
	assert_memory_equal(&tag,
			    "\x69\xc4\xe0\xd8\x6a\x7b\x04\x30\xd8\xcd\xb7\x80\x70\xb4\xc5\x5a", 16);
}

static void one_key_at_every_burst_size(void **state)
{
	for (unsigned int n = 1; n <= LONG_COLUMN; n++) {
		struct pv_block *key = new_column(1), *in = new_column(n), *out = new_column(n);
		struct pv_aes_key expanded;

		pv_aes_expand_one(*state, key, &expanded);
		pv_aes_prf(*state, &expanded, in, out, n);
		for (unsigned int i = 0; i < n; i++)
			assert_mac(&out[i], key, &in[i], sizeof(*in));
		pv_aes_prf(*state, &expanded, in, in, n);
		assert_memory_equal(in, out, n * sizeof(*in));

		pv_aes_expand_inverse(*state, key, &expanded);
		pv_aes_decrypt(*state, &expanded, in, out, n);
		for (unsigned int i = 0; i < n; i++)
			assert_mac(&in[i], key, &out[i], sizeof(*out));
		free(key);
		free(in);
		free(out);
	}
}

/* Checks @n MACs of @blocks blocks each: from raw keys, from expanded keys, and in place. */
static void check_columns(struct pv_aes *aes, unsigned int n, unsigned int blocks)
{
	struct pv_block *keys = new_column(n), *tags = new_column(n), *columns[MAX_BLOCKS];
	const struct pv_block *const *message = (const struct pv_block *const *)columns;

	for (unsigned int b = 0; b < blocks; b++)
		columns[b] = new_column(n);
	pv_aes_mac(aes, keys, message, blocks, tags, n);
	for (unsigned int i = 0; i < n; i++) {
		struct pv_block row[MAX_BLOCKS];

		for (unsigned int b = 0; b < blocks; b++)
			row[b] = columns[b][i];
		assert_mac(&tags[i], &keys[i], row, blocks * sizeof(*row));
	}
	if (n <= PV_AES_BURST) {
		struct pv_block *again = new_column(n);
		static struct pv_aes_keys expanded;

		pv_aes_expand(aes, keys, &expanded, n);
		pv_aes_mac_with(aes, &expanded, message, blocks, again, n);
		assert_memory_equal(again, tags, n * sizeof(*tags));
		free(again);
	}
	pv_aes_mac(aes, keys, message, blocks, keys, n);
	assert_memory_equal(keys, tags, n * sizeof(*tags));
	for (unsigned int b = 0; b < blocks; b++)
		free(columns[b]);
	free(keys);
	free(tags);
}

static void a_key_each_at_every_burst_size(void **state)
{
	for (unsigned int n = 1; n <= LONG_COLUMN; n++)
		for (unsigned int blocks = 1; blocks <= MAX_BLOCKS; blocks++)
			check_columns(*state, n, blocks);
}

/* Checks @n messages of @min_len bytes and up to @spread more, each absorbed in two parts. */
static void check_spans(struct pv_aes *aes, unsigned int n, size_t min_len, size_t spread)
{
	struct pv_span first[PV_AES_BURST], rest[PV_AES_BURST];
	struct pv_block *keys = new_column(n), *tags = new_column(n);
	static struct pv_aes_keys expanded;

	for (unsigned int i = 0; i < n; i++) {
		size_t len = min_len + rig_random(&seed) % (spread + 1);
		size_t first_len = rig_random(&seed) % (len / PV_BLOCK_LEN + 1) * PV_BLOCK_LEN;
		uint8_t *bytes = malloc(PV_MAX(len, 1));

		rig_fill(&seed, bytes, len);
		first[i] = (struct pv_span){ bytes, first_len };
		rest[i] = (struct pv_span){ bytes + first_len, len - first_len };
		tags[i] = (struct pv_block){ { 0 } };
	}
	pv_aes_expand(aes, keys, &expanded, n);
	pv_aes_absorb(aes, &expanded, first, tags, n);
	pv_aes_absorb(aes, &expanded, rest, tags, n);
	for (unsigned int i = 0; i < n; i++) {
		assert_mac(&tags[i], &keys[i], first[i].data, first[i].len + rest[i].len);
		free((void *)first[i].data);
	}
	free(keys);
	free(tags);
}

static void every_short_length_at_every_burst_size(void **state)
{
	for (unsigned int n = 1; n <= PV_AES_BURST; n++)
		for (size_t len = 0; len <= 80; len++)
			check_spans(*state, n, len, 0);
}

static void every_length_up_to_jumbo_frames(void **state)
{
	for (size_t len = 0; len <= 9216; len++)
		check_spans(*state, len <= 1600 ? 1 + len % 4 : 1, len, 0);
}

static void unequal_lengths_at_every_burst_size(void **state)
{
	for (unsigned int n = 1; n <= PV_AES_BURST; n++) {
		check_spans(*state, n, 0, 40);
		check_spans(*state, n, 0, 1500);
		check_spans(*state, n, 0, UINT16_MAX);
	}
}

static void the_slow_path(void **state)
{
	struct pv_block key = { { 7 } };

	for (size_t len = 1; len <= 70; len++) {
		struct pv_block tag = pv_aes_mac_one(*state, &key, rig_payload(len), len);

		assert_mac(&tag, &key, rig_payload(len), len);
	}
}

static void an_unknown_back_end_is_refused(void **state)
{
	struct pv_aes *aes;

	(void)state;
	assert_int_equal(pv_aes_new("rot13", &aes), -ENOENT);
}

int main(void)
{
	const struct CMUnitTest each[] = {
		cmocka_unit_test(fips_197_example),
		cmocka_unit_test(one_key_at_every_burst_size),
		cmocka_unit_test(a_key_each_at_every_burst_size),
		cmocka_unit_test(every_short_length_at_every_burst_size),
		cmocka_unit_test(every_length_up_to_jumbo_frames),
		cmocka_unit_test(unequal_lengths_at_every_burst_size),
		cmocka_unit_test(the_slow_path),
	};
	struct CMUnitTest tests[1 + 4 * PV_COUNT(each)] = { cmocka_unit_test(
		an_unknown_back_end_is_refused) };
	char names[PV_COUNT(tests)][96];
	struct pv_aes *backends[4] = { NULL };
	size_t count = 1;
	bool broken = false;
	int failed;

	for (unsigned int b = 0; b < PV_COUNT(backends) && pv_aes_backend_name(b) != NULL; b++) {
		const int ret = pv_aes_new(pv_aes_backend_name(b), &backends[b]);

		if (ret < 0) {
			broken |= ret != -ENOTSUP;
			/* Nothing may come before the first line of TAP on standard output. */
			fprintf(stderr, "this CPU cannot run %s\n", pv_aes_backend_name(b));
			continue;
		}
		for (size_t i = 0; i < PV_COUNT(each); i++, count++) {
			snprintf(names[count], sizeof(names[0]), "%s: %s", pv_aes_backend_name(b),
				 each[i].name);
			tests[count] = each[i];
			tests[count].name = names[count];
			tests[count].initial_state = backends[b];
		}
	}
	failed = _cmocka_run_group_tests("aes", tests, count, NULL, NULL);
	for (size_t b = 0; b < PV_COUNT(backends); b++)
		pv_aes_free(backends[b]);
	/* Fail too if no back end was tested, or if one was left out that the CPU can run. */
	return failed != 0 || broken || count == 1 ||
	       pv_aes_backend_name(PV_COUNT(backends)) != NULL;
}
