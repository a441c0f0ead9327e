/* SPDX-License-Identifier: BSD-3-Clause */
/* The baseline of pathval's own crypto kernels, called as the protocols call them. */

#include "apps/trafficgen/bench/library.h"
#include "core/batch.h"
#include "crypto/backends.h"
#include "util/memory.h"

struct kernels {
	struct pv_aes_keys keys;
	struct pv_aes *aes;
	const struct pv_sha *sha;
};

/*
 * Sets *@state to the AES and SHA-256 back ends that a node would choose. Returns 0 or a negative
 * errno.
 */
static int open_kernels(void **state, struct pv_error *error)
{
	struct kernels *kernels = *state = pv_secret_new(sizeof(*kernels));

	if (kernels == NULL)
		return pv_fail_memory(error);
	kernels->aes = pv_aes_choose(error);
	kernels->sha = pv_sha_choose(error);
	return kernels->aes != NULL && kernels->sha != NULL ? 0 : -EINVAL;
}

/* Frees what open_kernels() has made, even after its failure. */
static void close_kernels(void *state)
{
	struct kernels *kernels = state;

	if (kernels != NULL)
		pv_aes_free(kernels->aes);
	pv_secret_free(kernels);
}

/*
 * Gathers the blocks into columns and computes their MACs. The gathering is timed too, because the
 * other libraries read the messages in place.
 */
static void mac_short(void *state, struct bench_work *work)
{
	const struct kernels *kernels = state;
	alignas(PV_CACHE_LINE) struct pv_block blocks[BENCH_SHORT_BLOCKS][PV_BURST];
	const struct pv_block *columns[BENCH_SHORT_BLOCKS];

	for (size_t b = 0; b < BENCH_SHORT_BLOCKS; b++) {
		for (size_t i = 0; i < PV_BURST; i++)
			memcpy(&blocks[b][i], work->messages[i] + b * PV_BLOCK_LEN, PV_BLOCK_LEN);
		columns[b] = blocks[b];
	}
	pv_aes_mac(kernels->aes, work->keys, columns, BENCH_SHORT_BLOCKS, work->tags, PV_BURST);
}

/* Expands the keys, and computes the CBC-MAC of each message into work->tags. */
static void mac(void *state, struct bench_work *work)
{
	struct kernels *kernels = state;
	struct pv_span spans[PV_BURST];

	for (size_t i = 0; i < PV_BURST; i++)
		spans[i] = (struct pv_span){ work->messages[i], work->len };
	memset(work->tags, 0, sizeof(work->tags));
	pv_aes_expand(kernels->aes, work->keys, &kernels->keys, PV_BURST);
	pv_aes_absorb(kernels->aes, &kernels->keys, spans, work->tags, PV_BURST);
}

/* Computes the SHA-256 of each message into work->digests. */
static void hash(void *state, struct bench_work *work)
{
	const struct kernels *kernels = state;
	struct pv_sha_message messages[PV_BURST];

	for (size_t i = 0; i < PV_BURST; i++)
		messages[i] = (struct pv_sha_message){ .body = { work->messages[i], work->len } };
	kernels->sha->hash(messages, work->digests, pv_first_bits(PV_BURST));
}

const struct bench_library bench_pathval = {
	.name = "pathval",
	.open = open_kernels,
	.close = close_kernels,
	.run = { [BENCH_MAC_SHORT] = mac_short, [BENCH_MAC] = mac, [BENCH_HASH] = hash },
};
