/* SPDX-License-Identifier: BSD-3-Clause */
/* The intel-ipsec-mb baseline, which uses multi-buffer jobs without their parameter checks. */
#include "apps/trafficgen/bench/library.h"

#ifdef PV_HAVE_IPSEC_MB
#include <intel-ipsec-mb.h>

#define CMAC_PADDING 0x80

/*
 * Sets *@state to a job manager for this CPU. Returns 0, -ENOMEM, or -ENOTSUP if the CPU lacks the
 * instructions.
 */
static int open_manager(void **state, struct pv_error *error)
{
	IMB_MGR *manager = *state = alloc_mb_mgr(0);
	IMB_ARCH arch = IMB_ARCH_NONE;

	if (manager == NULL)
		return pv_fail_memory(error);
	init_mb_mgr_auto(manager, &arch);
	if (imb_get_errno(manager) != 0 || arch < IMB_ARCH_SSE)
		return pv_fail(error, ENOTSUP, "this CPU lacks the AES instructions that it needs");
	return 0;
}

/* Frees the job manager, which may be NULL. */
static void close_manager(void *state)
{
	if (state != NULL)
		free_mb_mgr(state);
}

/*
 * Returns the manager's next job, set to hash message @i without a cipher. The caller chooses the
 * algorithm and the output, and submits the job.
 */
static IMB_JOB *begin_job(IMB_MGR *manager, const struct bench_work *work, size_t i)
{
	IMB_JOB *job = IMB_GET_NEXT_JOB(manager);

	job->cipher_mode = IMB_CIPHER_NULL;
	job->cipher_direction = IMB_DIR_ENCRYPT;
	job->chain_order = IMB_ORDER_HASH_CIPHER;
	job->src = work->messages[i];
	job->hash_start_src_offset_in_bytes = 0;
	job->msg_len_to_hash_in_bytes = work->len;
	return job;
}

/* Flushes @manager until every submitted job is complete. */
static void finish_jobs(IMB_MGR *manager)
{
	while (IMB_FLUSH_JOB(manager) != NULL)
		;
}

/*
 * Computes CBC-MACs through CMAC, as the library has no raw CBC-MAC. The two are equal if CMAC's
 * first subkey is zero and its second cancels the padding. That also saves deriving the subkeys.
 */
static void mac(void *state, struct bench_work *work)
{
	struct pv_block whole = { 0 }, padded = { 0 };
	struct pv_aes_key keys[PV_BURST];
	IMB_MGR *manager = state;
	/* IMB_AES_KEYEXP_128() would make the keys for decryption too. */
	void (*expand)(const void *, void *) =
		manager->used_arch > IMB_ARCH_SSE ? aes_keyexp_128_enc_avx : aes_keyexp_128_enc_sse;

	padded.bytes[work->len % PV_BLOCK_LEN] = CMAC_PADDING;
	for (size_t i = 0; i < PV_BURST; i++)
		expand(&work->keys[i], &keys[i]);
	for (size_t i = 0; i < PV_BURST; i++) {
		IMB_JOB *job = begin_job(manager, work, i);

		job->hash_alg = IMB_AUTH_AES_CMAC;
		job->u.CMAC._key_expanded = &keys[i];
		job->u.CMAC._skey1 = &whole;
		job->u.CMAC._skey2 = &padded;
		job->auth_tag_output = work->tags[i].bytes;
		job->auth_tag_output_len_in_bytes = sizeof(work->tags[i]);
		IMB_SUBMIT_JOB_NOCHECK(manager);
	}
	finish_jobs(manager);
}

/* Computes the SHA-256 of each message into work->digests. */
static void hash(void *state, struct bench_work *work)
{
	IMB_MGR *manager = state;

	for (size_t i = 0; i < PV_BURST; i++) {
		IMB_JOB *job = begin_job(manager, work, i);

		job->hash_alg = IMB_AUTH_SHA_256;
		job->auth_tag_output = work->digests[i].bytes;
		job->auth_tag_output_len_in_bytes = sizeof(work->digests[i]);
		IMB_SUBMIT_JOB_NOCHECK(manager);
	}
	finish_jobs(manager);
}

const struct bench_library bench_ipsec_mb = {
	.name = "ipsec-mb",
	.open = open_manager,
	.close = close_manager,
	.run = { [BENCH_MAC_SHORT] = mac, [BENCH_MAC] = mac, [BENCH_HASH] = hash },
};
#else
#include <stdlib.h>

/* Stands in for the open operation in a build without the library, and fails with -ENOTSUP. */
static int explain_absence(void **state, struct pv_error *error)
{
	(void)state;
	return pv_fail(error, ENOTSUP,
		       "this build lacks it; install libipsec-mb-dev 1.3 to 2.0, and rebuild");
}

const struct bench_library bench_ipsec_mb = {
	.name = "ipsec-mb",
	.open = explain_absence,
	.close = free,
};
#endif
