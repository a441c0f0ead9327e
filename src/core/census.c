/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the packets that belong to a census, and adds them to its counts and sketches. */
#include "core/census.h"
#include "core/label.h"
#include "core/worker.h"

/* How far the age of one packet is taken to differ from that of the next. */
#define JITTER_NS (5 * PV_NS_PER_MS)

/* A packet that belongs to a census's path, and its place in time. */
struct match {
	struct pv_census *census;
	struct pv_census_leg *leg;
	struct pv_census_share *share;
	struct pv_packet_id id;
	uint64_t sent_ns;
	bool told; /* the packet holds that time itself */
};

enum pv_drop_class pv_drop_class_of(unsigned int verdict)
{
	switch (verdict) {
	case PV_DROP_CRYPTO_FAILED:
	case PV_DROP_GROUP_EVICTED:
	case PV_DROP_QUEUE_FULL:
	case PV_DROP_REPLAYED:
	case PV_DROP_REPLAY_FULL:
	case PV_DROP_STARTING:
		return PV_DROP_ON_ARRIVAL;
	case PV_DROP_BAD_CHECKSUM:
	case PV_DROP_BAD_IP:
	case PV_DROP_NOT_IP:
	case PV_DROP_NOT_ROUTABLE:
	case PV_DROP_SERVICE_DROPPED:
	case PV_DROP_SERVICE_UNFIT:
	case PV_DROP_TTL_EXPIRED:
		return PV_DROP_BY_SERVICE;
	case PV_DROP_CONGESTED:
	case PV_DROP_LINK_DOWN:
	case PV_DROP_NO_HEADROOM:
	case PV_DROP_NO_NEIGHBOR:
	case PV_DROP_SERVICE_DOWN:
	case PV_DROP_SERVICE_FULL:
	case PV_DROP_TOO_BIG:
	case PV_DROP_TX_FULL:
		return PV_DROP_ON_DEPARTURE;
	default:
		return PV_DROP_AS_DAMAGED;
	}
}

static bool has_id(const struct pv_census_leg *leg, unsigned int flags, struct pv_leg_id id)
{
	for (size_t at = (flags - leg->first_epoch) & PV_EPOCH_MASK; at < leg->n_epochs;
	     at += PV_EPOCH_MASK + 1)
		if (pv_leg_id_equal(leg->ids[at], id))
			return true;
	return false;
}

/* Finds the direction of @census that @packet is of. */
static bool find_leg(const struct pv_worker *worker, struct pv_census *census,
		     const struct pv_packet *packet, struct match *match)
{
	const struct pv_header *header = (const struct pv_header *)packet->data;

	if (packet->len < sizeof(*header) || header->version != PV_WIRE_VERSION ||
	    header->protocol != census->protocol->id || header->kind != PV_KIND_DATA ||
	    !pv_packet_read_id(census->protocol, packet, &match->id))
		return false;
	for (size_t reverse = 0; reverse < 2; reverse++) {
		if (has_id(&census->legs[reverse], header->flags, match->id.leg)) {
			match->census = census;
			match->leg = &census->legs[reverse];
			match->share = &census->shares[worker->index][reverse];
			return true;
		}
	}
	return false;
}

/* Returns the time in the packet's stamp or, in a protocol without stamps, in a trial; or 0. */
static uint64_t told_time(const struct match *match, const struct pv_packet *packet)
{
	const struct pv_span payload = pv_packet_payload(packet);

	if (match->census->protocol->stamped)
		return pv_stamp_time(match->id.stamp);
	if (payload.len < PV_TRIAL_TIME_OFFSET + sizeof(pv_be64) || !pv_payload_is_trial(payload))
		return 0;
	return pv_get64((const pv_be64 *)(payload.data + PV_TRIAL_TIME_OFFSET));
}

/*
 * Works out when the packet was sent, and returns whether that is in the window. A packet that does
 * not tell has the time of its group, or else is taken to be as old as the last one that told.
 * @first is set where the node sees the packet for the first time.
 */
static bool place(const struct pv_worker *worker, struct match *match,
		  const struct pv_packet *packet, bool first, uint64_t now_ns)
{
	const struct pv_timing *timing = &worker->snapshot->settings.timing;
	const uint32_t tag = match->id.group;
	struct pv_census_group *group =
		&match->share
			 ->groups[(tag ^ tag / PV_MAX_WORKERS) % PV_COUNT(match->share->groups)];
	struct pv_census_counts *counts = &match->share->counts;
	struct pv_census_leg *leg = match->leg;
	bool guessed = false, unsure = now_ns >= match->census->late_ns, inside;

	match->sent_ns = told_time(match, packet);
	match->told = match->sent_ns != 0;
	if (match->told) {
		if (first && (match->id.grouped || !match->census->protocol->stamped) &&
		    pv_time_distance(match->sent_ns, now_ns) <=
			    timing->lifetime_ns + timing->skew_ns) {
			__atomic_store_n(&leg->age_ns, (int64_t)(now_ns - match->sent_ns),
					 __ATOMIC_RELAXED);
			__atomic_store_n(&leg->doubt_ns, JITTER_NS, __ATOMIC_RELAXED);
		}
	} else if (match->id.grouped && group->group == tag && group->sent_ns != 0) {
		match->sent_ns = group->sent_ns;
	} else {
		match->sent_ns = now_ns - (uint64_t)__atomic_load_n(&leg->age_ns, __ATOMIC_RELAXED);
		guessed = true;
	}
	if (match->id.grouped)
		*group = (struct pv_census_group){ match->sent_ns, tag };
	inside = match->sent_ns >= leg->from_ns && match->sent_ns < leg->until_ns;
	unsure &= inside;
	if (guessed) {
		const uint64_t doubt_ns = __atomic_load_n(&leg->doubt_ns, __ATOMIC_RELAXED);

		unsure |= pv_time_distance(match->sent_ns, leg->from_ns) <= doubt_ns ||
			  pv_time_distance(match->sent_ns, leg->until_ns) <= doubt_ns;
	}
	counts->guessed += first && guessed && inside;
	counts->unsure += first && unsure;
	return inside;
}

/* Lists a packet for hash_listed(). */
static void list(struct pv_censuses *censuses, const struct match *match,
		 const struct pv_packet *packet)
{
	censuses->last[censuses->n_last++] = (struct pv_counted){ .packet = packet,
								  .census = match->census,
								  .counts = &match->share->counts,
								  .id = match->id };
}

static uint8_t bucket_of(const struct pv_block *mac)
{
	return (uint8_t)(pv_load(mac->bytes, 4) * PV_SKETCH_BUCKETS >> 32);
}

/*
 * Adds the listed packets to their sides. One CBC-MAC runs over a block with the stamp and the
 * length, the payload and the header. Its value after the payload picks the first bucket.
 */
static void hash_listed(struct pv_worker *worker, bool leaving)
{
	struct pv_censuses *censuses = worker->censuses;
	const unsigned int n = censuses->n_last;
	struct pv_span leads[PV_BURST], payloads[PV_BURST], headers[PV_BURST];
	struct pv_block keys[PV_BURST], macs[PV_BURST] = { 0 };
	struct lead {
		uint8_t label, zero;
		pv_be16 payload_len;
		pv_be32 group;
		pv_be64 stamp;
	} blocks[PV_BURST] = { 0 };
	struct pv_aes_keys expanded;

	if (n == 0)
		return;
	for (unsigned int i = 0; i < n; i++) {
		const struct pv_counted *at = &censuses->last[i];

		keys[i] = at->census->key;
		payloads[i] = pv_packet_payload(at->packet);
		headers[i] =
			(struct pv_span){ at->packet->data, at->packet->len - payloads[i].len };
		blocks[i].label = PV_LABEL_SKETCH;
		pv_put16(&blocks[i].payload_len, (uint16_t)payloads[i].len);
		pv_put32(&blocks[i].group, at->id.group);
		pv_put64(&blocks[i].stamp, at->id.stamp);
		leads[i] = (struct pv_span){ (const uint8_t *)&blocks[i], sizeof(blocks[i]) };
	}
	pv_aes_expand(worker->aes, keys, &expanded, n);
	pv_aes_absorb(worker->aes, &expanded, leads, macs, n);
	pv_aes_absorb(worker->aes, &expanded, payloads, macs, n);
	for (unsigned int i = 0; i < n; i++)
		censuses->last[i].payload_bucket = bucket_of(&macs[i]);
	pv_aes_absorb(worker->aes, &expanded, headers, macs, n);
	for (unsigned int i = 0; i < n; i++) {
		struct pv_counted *at = &censuses->last[i];
		struct pv_census_side *side = leaving ? &at->counts->out : &at->counts->in;

		at->whole_bucket = bucket_of(&macs[i]);
		side->packets++;
		side->payloads.buckets[at->payload_bucket]++;
		side->wholes.buckets[at->whole_bucket]++;
	}
}

/* Finds the census that @packet is of. A node has at most one for each path. */
static bool find(const struct pv_worker *worker, const struct pv_packet *packet,
		 struct match *match)
{
	for (unsigned int i = 0; i < worker->censuses->count; i++)
		if (find_leg(worker, worker->censuses->of[i], packet, match))
			return true;
	return false;
}

static void take_age(const struct match *match, uint64_t now_ns)
{
	struct pv_census_counts *counts = &match->share->counts;
	const int64_t age_us = (int64_t)(now_ns - match->sent_ns) / (int64_t)PV_NS_PER_US;

	if (!match->told)
		return;
	if (counts->timed++ == 0 || age_us < counts->least_age_us)
		counts->least_age_us = age_us;
	counts->age_sum_us += age_us;
}

void pv_censuses_count_arrivals(struct pv_worker *worker, const struct pv_packet *packets,
				unsigned int n, uint64_t now_ns)
{
	struct match match;

	for (size_t at = 0; at < n; at += PV_BURST) {
		worker->censuses->n_last = 0;
		for (size_t i = at; i < PV_MIN(n, at + PV_BURST); i++)
			if (find(worker, &packets[i], &match) &&
			    packets[i].interface == match.leg->ingress &&
			    place(worker, &match, &packets[i], true, now_ns))
				list(worker->censuses, &match, &packets[i]);
		hash_listed(worker, false);
	}
	worker->censuses->n_last = 0;
}

void pv_censuses_time_deliveries(struct pv_worker *worker, const struct pv_batch *batch)
{
	struct match match;

	PV_FOR_EACH_BIT(i, batch->live)
		if (find(worker, batch->packet[i], &match) &&
		    place(worker, &match, batch->packet[i], false, batch->now_ns))
			take_age(&match, batch->now_ns);
}

void pv_censuses_count_verdicts(struct pv_worker *worker, const struct pv_packet *packets,
				unsigned int n, uint64_t now_ns)
{
	struct match match;

	worker->censuses->n_last = 0;
	for (const struct pv_packet *packet = packets; packet < packets + n; packet++) {
		const bool leaves = packet->verdict == PV_FORWARD;

		if ((!leaves &&
		     (packet->verdict < PV_DROP_FIRST || packet->verdict >= PV_CENSUS_REASONS)) ||
		    !find(worker, packet, &match))
			continue;
		if (!leaves) {
			/* What has come by another link is not among the arrivals either. */
			if ((packet->interface == match.leg->ingress || packet->interface == 0 ||
			     pv_drop_class_of(packet->verdict) >= PV_DROP_BY_SERVICE) &&
			    place(worker, &match, packet, false, now_ns))
				match.share->counts.drops[packet->verdict]++;
		} else if (packet->interface == match.leg->egress &&
			   place(worker, &match, packet, match.leg->ingress == 0, now_ns)) {
			take_age(&match, now_ns);
			list(worker->censuses, &match, packet);
		}
	}
	hash_listed(worker, true);
}

void pv_censuses_count_unsent(struct pv_worker *worker, const struct pv_packet *packet,
			      enum pv_verdict verdict)
{
	struct pv_censuses *censuses = worker->censuses;

	for (struct pv_counted *at = censuses->last; at < censuses->last + censuses->n_last; at++) {
		if (at->packet != packet)
			continue;
		at->packet = NULL;
		at->counts->out.packets--;
		at->counts->out.payloads.buckets[at->payload_bucket]--;
		at->counts->out.wholes.buckets[at->whole_bucket]--;
		at->counts->drops[verdict % PV_CENSUS_REASONS]++;
	}
}

static void add_side(struct pv_census_side *sum, const struct pv_census_side *side)
{
	sum->packets += side->packets;
	for (size_t i = 0; i < PV_SKETCH_BUCKETS; i++) {
		sum->payloads.buckets[i] += side->payloads.buckets[i];
		sum->wholes.buckets[i] += side->wholes.buckets[i];
	}
}

void pv_census_sum(const struct pv_census *census, unsigned int n_workers,
		   struct pv_census_counts sums[2])
{
	memset(sums, 0, 2 * sizeof(*sums));
	for (size_t at = 0; at < 2 * (size_t)n_workers; at++) {
		const struct pv_census_counts *own = &census->shares[at / 2][at % 2].counts;
		struct pv_census_counts *sum = &sums[at % 2];

		add_side(&sum->in, &own->in);
		add_side(&sum->out, &own->out);
		for (size_t i = 0; i < PV_CENSUS_REASONS; i++)
			sum->drops[i] += own->drops[i];
		sum->guessed += own->guessed;
		sum->unsure += own->unsure;
		if (own->timed != 0 && (sum->timed == 0 || own->least_age_us < sum->least_age_us))
			sum->least_age_us = own->least_age_us;
		sum->timed += own->timed;
		sum->age_sum_us += own->age_sum_us;
	}
}
