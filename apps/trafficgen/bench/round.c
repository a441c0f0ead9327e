/* SPDX-License-Identifier: BSD-3-Clause */
/* Generates the payloads of a round, and applies the simulated faults of a link to them. */
#include "apps/trafficgen/bench/round.h"
#include "apps/common/forgery.h"
#include "apps/common/sample.h"
#include "dataplane/net/underlay.h"
#include "util/memory.h"

int bench_round_init(struct bench_round *round, size_t len)
{
	/* An odd number of cache lines, as in a DPDK pool, spreads headers over the cache. */
	round->stride = PV_ROUND_UP(len + sizeof(struct pv_outer), PV_CACHE_LINE) | PV_CACHE_LINE;
	round->buffers = pv_region_new(BENCH_ROUND * round->stride);
	if (round->buffers == NULL)
		return -ENOMEM;
	pv_random(round->buffers, BENCH_ROUND * round->stride);
	return 0;
}

void bench_round_clear(struct bench_round *round)
{
	pv_region_free(round->buffers, BENCH_ROUND * round->stride);
}

/* Advances the round's linear congruential generator, and returns its new state. */
static uint64_t next_random(struct bench_round *round)
{
	round->random = round->random * UINT64_C(6364136223846793005) + 1;
	return round->random;
}

/* Returns true with a probability of @percent. */
static bool happens(struct bench_round *round, double percent)
{
	return (double)(next_random(round) >> 32) * 100 < percent * 0x1p32;
}

/*
 * Writes the round's next packet. @flow picks its session and port, and @content makes it unique.
 */
static void make_payload(struct bench_round *round, const struct pv_node *source, size_t len,
			 uint64_t flow, uint64_t content)
{
	uint32_t index = (uint32_t)((flow >> 32) * source->state.n_sessions >> 32);
	const struct pv_session *session = source->state.sessions[index];
	/*
	 * All sessions have the same header length. Read it from the first, which is in the cache
	 * even with a million sessions.
	 */
	size_t headroom = sizeof(struct pv_outer) + source->state.sessions[0]->header_len;
	uint8_t *data = round->buffers + round->count * round->stride + headroom;

	memcpy(data + len - PV_MIN(len, sizeof(content)), &content, PV_MIN(len, sizeof(content)));
	if (len >= PV_SAMPLE_MIN_LEN)
		pv_sample_headers(data, len, false, (uint16_t)index, (uint16_t)(flow >> 16));
	round->packets[round->count] = (struct pv_packet){
		.data = data,
		.buffer = data,
		.session = session,
		.len = (uint32_t)len,
		.headroom = (uint16_t)headroom,
		.tailroom = (uint16_t)(round->stride - headroom - len),
	};
}

void bench_round_fill(struct bench_round *round, const struct bench_setup *setup,
		      const struct pv_node *source)
{
	uint64_t group_random = 0;

	for (round->count = 0; round->count < bench_round_len(setup); round->count++) {
		const uint64_t random = next_random(round);

		if (round->count % round->group_size == 0)
			group_random = random;
		make_payload(round, source, pv_sizes_at(&setup->sizes, round->serial++),
			     group_random, random);
	}
}

void bench_round_keep(struct bench_round *round, const struct pv_packet *made)
{
	uint8_t *buffer = round->buffers + round->count * round->stride;
	struct pv_packet *packet;

	if (round->count == BENCH_ROUND)
		return;
	packet = &round->packets[round->count++];
	*packet = *made;
	packet->headroom = sizeof(struct pv_outer);
	packet->data = memcpy(buffer + packet->headroom, made->data, made->len);
}

/*
 * Corrupts a share of the packets and marks them in @broken. A group shares one proof, so it is
 * corrupted as a whole.
 */
static void break_proofs(struct bench_round *round, const struct bench_setup *setup, bool *broken)
{
	bool chosen = false;

	for (unsigned int i = 0; i < round->count; i++) {
		if (i % round->group_size == 0)
			chosen = happens(round, setup->invalid_percent);
		broken[i] = chosen;
		if (chosen)
			pv_break_proof(setup->lab.protocol, &round->packets[i]);
	}
}

/*
 * Lets a share of the packets change places within their groups, and counts those that moved. At
 * 100 percent every order is equally likely, as this is the Fisher-Yates shuffle.
 */
static void reorder(struct bench_round *round, double percent, struct bench_counters *counters)
{
	for (unsigned int i = 0; percent != 0 && i < round->count; i++) {
		const unsigned int back =
			(unsigned int)(next_random(round) >> 32) % (i % round->group_size + 1);

		if (back != 0 && happens(round, percent)) {
			PV_SWAP(round->packets[i], round->packets[i - back]);
			counters->reordered++;
		}
	}
}

/* Returns the packet that comes @i-th if the link takes one from each of @ways groups in turn. */
static unsigned int interleaved(const struct bench_round *round, unsigned int ways, unsigned int i)
{
	const unsigned int span = ways * round->group_size, at = i % span, first = i - at;

	return first + span <= round->count ? first + at % ways * round->group_size + at / ways : i;
}

void bench_round_cross_link(struct bench_round *round, const struct bench_setup *setup,
			    struct bench_counters *counters)
{
	struct pv_packet sent[BENCH_ROUND];
	bool broken[BENCH_ROUND] = { false };
	unsigned int kept = 0;

	reorder(round, setup->reorder_percent, counters);
	if (setup->interleave == 1 && setup->loss_percent == 0 && setup->invalid_percent == 0)
		return;
	break_proofs(round, setup, broken);
	memcpy(sent, round->packets, round->count * sizeof(*sent));
	for (unsigned int i = 0; i < round->count; i++) {
		const unsigned int next = interleaved(round, setup->interleave, i);

		if (happens(round, setup->loss_percent))
			continue;
		counters->invalid += broken[next];
		round->packets[kept++] = sent[next];
	}
	counters->lost += round->count - kept;
	round->count = kept;
}
