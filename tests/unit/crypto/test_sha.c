/* SPDX-License-Identifier: BSD-3-Clause */
/* Tests every SHA-256 back end that this CPU runs against OpenSSL. */
#include <openssl/evp.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "tests/unit/support/rig.h"

static uint64_t seed;

/* Checks the messages in @which, each of @min_len bytes, up to @spread more, and a suffix. */
static void check(uint32_t which, size_t min_len, size_t spread, size_t suffix_len)
{
	struct pv_sha_message messages[PV_BURST] = { 0 };
	struct pv_digest wanted[PV_BURST] = { 0 };
	static uint8_t whole[UINT16_MAX + PV_SHA_SUFFIX_MAX];
	unsigned int n_tested = 0;
	const struct pv_sha *sha;

	for (size_t i = 0; i < PV_BURST; i++) {
		size_t len = min_len + rig_random(&seed) % (spread + 1);

		if (!(which >> i & 1))
			continue;
		rig_fill(&seed, whole, len + suffix_len);
		assert_true(EVP_Digest(whole, len + suffix_len, wanted[i].bytes, NULL, EVP_sha256(),
				       NULL));
		messages[i] = (struct pv_sha_message){
			{ memcpy(malloc(PV_MAX(len, 1)), whole, len), len },
			{ memcpy(malloc(PV_MAX(suffix_len, 1)), whole + len, suffix_len),
			  suffix_len },
		};
	}
	for (unsigned int b = 0; pv_sha_backend_name(b) != NULL; b++) {
		struct pv_digest digests[PV_BURST] = { 0 };

		if (pv_sha_find(pv_sha_backend_name(b), &sha) == -ENOTSUP)
			continue;
		sha->hash(messages, digests, which);
		if (memcmp(digests, wanted, sizeof(wanted)) != 0)
			fail_msg("%s: %zu+%zu bytes and %zu", sha->name, min_len, spread,
				 suffix_len);
		n_tested++;
	}
	assert_true(n_tested > 0);
	for (size_t i = 0; i < PV_BURST; i++) {
		free((void *)messages[i].body.data);
		free((void *)messages[i].suffix.data);
	}
}

static void every_length_and_suffix_around_the_block_edges(void **state)
{
	(void)state;
	for (size_t len = 0; len <= 4 * 64 + 1; len++)
		for (size_t suffix_len = 0; suffix_len <= PV_SHA_SUFFIX_MAX; suffix_len++)
			check(pv_first_bits(1 + (len + suffix_len) % 4), len, 0, suffix_len);
}

static void every_length_up_to_a_full_frame(void **state)
{
	(void)state;
	for (size_t len = 0; len <= 1600; len++)
		check(7, len, 0, len % 2 * 16);
}

static void unequal_lengths_at_every_burst_size(void **state)
{
	(void)state;
	for (unsigned int n = 0; n <= PV_BURST; n++) {
		check(pv_first_bits(n), 0, 130, 0);
		check(pv_first_bits(n), 0, 1500, 16);
		check(pv_first_bits(n), 1000, 200, 16);
		check((uint32_t)rig_random(&seed), 1000, 500, 0);
		check((uint32_t)rig_random(&seed), 0, n % 8 == 0 ? UINT16_MAX : 9000, 0);
	}
}

static void an_unknown_back_end_is_refused(void **state)
{
	const struct pv_sha *sha;

	(void)state;
	assert_int_equal(pv_sha_find("md5", &sha), -ENOENT);
	assert_int_equal(pv_sha_find(NULL, &sha), 0);
}

#ifdef __aarch64__
/* Without this check, the tests above could pass on the portable back end alone. */
static void the_cpus_instructions_are_chosen(void **state)
{
	const unsigned long has = getauxval(AT_HWCAP);
	const struct pv_sha *sha;
	struct pv_aes *aes;

	(void)state;
	assert_int_equal(pv_sha_find(NULL, &sha), 0);
	assert_string_equal(sha->name, (has & HWCAP_SHA2) != 0 ? "armv8" : "portable");
	assert_int_equal(pv_aes_new(NULL, &aes), 0);
	assert_string_equal(pv_aes_name(aes), (has & HWCAP_AES) != 0 ? "armv8" : "portable");
	pv_aes_free(aes);
}
#endif

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_length_and_suffix_around_the_block_edges),
		cmocka_unit_test(every_length_up_to_a_full_frame),
		cmocka_unit_test(unequal_lengths_at_every_burst_size),
		cmocka_unit_test(an_unknown_back_end_is_refused),
#ifdef __aarch64__
		cmocka_unit_test(the_cpus_instructions_are_chosen),
#endif
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
