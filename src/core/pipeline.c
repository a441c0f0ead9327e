/* SPDX-License-Identifier: BSD-3-Clause */
/* Sorts a burst into batches, and leads each through its protocol's operations. */
#include "core/census.h"
#include "core/replay.h"
#include "core/worker.h"

/* Fills in the fields of a batch whose packets are listed, and makes all of them live. */
static void begin(struct pv_batch *batch, struct pv_instance *instance, enum pv_kind kind,
		  bool at_end, uint64_t now_ns)
{
	batch->live = pv_first_bits(batch->n);
	batch->followers = 0;
	batch->protocol = instance->protocol;
	batch->state = instance->state;
	batch->counters = instance->counters;
	batch->kind = kind;
	batch->at_end = at_end;
	batch->now_ns = now_ns;
	batch->flags = 0;
	batch->keys = NULL;
}

/* Runs the replay filter at a node whose clock has been set back past stamps that it had taken. */
static void filter_after_step(const struct pv_snapshot *snapshot, struct pv_batch *batch)
{
	const struct pv_clock_steps *steps = &snapshot->steps;
	const uint32_t live = batch->live;

	PV_FOR_EACH_BIT(i, live) {
		if (pv_window_check(steps->barred, batch->stamp[i]) == PV_FORWARD)
			pv_batch_decide(batch, i, PV_DROP_TOO_OLD);
		batch->stamp[i] += steps->filter_offset;
	}
	pv_replay_filter(snapshot->replay, batch);
	PV_FOR_EACH_BIT(i, live)
		batch->stamp[i] -= steps->filter_offset;
}

/* Runs the replay filter. The followers in a group get the verdict of its first packet. */
static void filter_replays(const struct pv_snapshot *snapshot, struct pv_batch *batch)
{
	const uint32_t followers = batch->followers, leaders = batch->live & ~followers;

	batch->live = leaders;
	if (snapshot->first_stamp != 0) {
		PV_FOR_EACH_BIT(i, leaders) {
			if (PV_UNLIKELY(batch->stamp[i] < snapshot->first_stamp))
				pv_batch_decide(batch, i, PV_DROP_STARTING);
		}
	}
	if (PV_UNLIKELY(snapshot->steps.filter_offset != 0))
		filter_after_step(snapshot, batch);
	else
		pv_replay_filter(snapshot->replay, batch);
	if (batch->live == leaders) {
		batch->live |= followers;
		return;
	}
	PV_FOR_EACH_BIT(i, followers) {
		batch->packet[i]->verdict = batch->packet[i - 1]->verdict;
		batch->live |= batch->live << 1 & UINT32_C(1) << i;
	}
}

/* Has the protocol accept the live data packets, counts those delivered, and marks trials. */
static void deliver(struct pv_worker *worker, struct pv_batch *batch)
{
	const uint32_t live = batch->live;

	if (PV_UNLIKELY(worker->censuses != NULL))
		pv_censuses_time_deliveries(worker, batch);
	if (batch->protocol->packet.accept != NULL)
		batch->protocol->packet.accept(worker, batch);
	else
		PV_FOR_EACH_BIT(i, live)
			pv_packet_deliver(batch->packet[i]);
	PV_FOR_EACH_BIT(i, live) {
		struct pv_packet *packet = batch->packet[i];

		if (packet->verdict != PV_DELIVER)
			continue;
		worker->counters[packet->session->index].delivered++;
		worker->counters[packet->session->index].delivered_bytes += packet->len;
		if (worker->snapshot->live && packet->len != 0 &&
		    PV_UNLIKELY((packet->data[0] & ~1U) == PV_TRIAL_TYPE))
			packet->verdict = PV_TRIAL;
	}
}

/* At an end: counts the data packets of @batch that the protocol has made ready to leave. */
static void count_sent(struct pv_worker *worker, const struct pv_batch *batch)
{
	for (unsigned int i = 0; i < batch->n; i++) {
		const struct pv_packet *packet = batch->packet[i];
		struct pv_session_counters *counters;

		if (packet->verdict != PV_FORWARD ||
		    ((const struct pv_header *)packet->data)->kind != PV_KIND_DATA)
			continue;
		counters = &worker->counters[packet->session->index];
		counters->sent++;
		counters->sent_bytes += pv_packet_payload_len(packet);
	}
}

/* Runs all that follows validation, so that only authentic packets reach the replay filter. */
static void commit(struct pv_worker *worker, struct pv_batch *batch)
{
	const struct pv_protocol *protocol = batch->protocol;
	const struct pv_snapshot *snapshot = worker->snapshot;

	if (batch->at_end && worker->confirm_sender != NULL &&
	    protocol->format.receipt_len != NULL && batch->kind == PV_KIND_DATA)
		pv_confirm_sender_prefetch(worker->confirm_sender, batch);
	if (snapshot->replay != NULL && pv_protocol_filters(protocol, batch->at_end))
		filter_replays(snapshot, batch);
	if (PV_UNLIKELY(snapshot->draining) && !batch->at_end)
		pv_remaining_note(&worker->remaining, batch);
	if (!batch->at_end)
		protocol->packet.update(worker, batch);
	else if (batch->kind == PV_KIND_DATA)
		deliver(worker, batch);
	else if (batch->kind == PV_KIND_PROBE)
		PV_FOR_EACH_BIT(i, batch->live)
			batch->packet[i]->verdict = PV_CONSUMED;
	else
		protocol->packet.feedback(worker, batch);
}

/* Checks the fields that all packets of a batch share. */
static enum pv_verdict check_class(const struct pv_worker *worker, const struct pv_header *header)
{
	const struct pv_instance *instance = worker->instances[header->protocol];

	if (header->version != PV_WIRE_VERSION)
		return PV_DROP_BAD_VERSION;
	if (header->protocol == 0 && header->kind == PV_KIND_CONTROL && worker->takes_control)
		return PV_CONTROL;
	if (instance == NULL)
		return PV_DROP_BAD_PROTOCOL;
	if (header->kind >= PV_KINDS ||
	    !((instance->protocol->kinds | PV_KIND_BIT(PV_KIND_PROBE)) & PV_KIND_BIT(header->kind)))
		return PV_DROP_BAD_KIND;
	if (header->flags & ~(PV_EPOCH_MASK | instance->protocol->flags))
		return PV_DROP_BAD_FLAGS;
	if (pv_options_flags(instance->protocol, &worker->snapshot->options[header->protocol]) &
	    ~header->flags)
		return PV_DROP_REFUSED;
	return PV_FORWARD;
}

/* Checks the hop index: a router is between the ends, and an end last, or for an error first. */
PV_INLINE bool hop_is_possible(const struct pv_header *header, bool at_end)
{
	if (header->hops - 1U >= PV_MAX_HOPS)
		return false;
	if (at_end)
		return header->hop == (header->kind == PV_KIND_ERROR ? 0 : header->hops);
	return pv_header_is_for_router(header);
}

/*
 * Returns whether the node takes the packet with @header as an end of its path. A gateway relays
 * only the protocols that its policy lists for it as a router. The hop index is not authentic yet,
 * but a packet with a false one fails the checks of the place that it claims.
 */
PV_INLINE bool takes_as_end(const struct pv_snapshot *snapshot, const struct pv_header *header)
{
	return snapshot->settings.gateway &&
	       !(snapshot->settings.transit && snapshot->rules[header->protocol] != 0 &&
		 pv_header_is_for_router(header));
}

void pv_worker_begin_batch(struct pv_worker *worker, struct pv_batch *batch,
			   const struct pv_header *header)
{
	struct pv_instance *instance = worker->instances[header->protocol];
	const struct pv_snapshot *snapshot = worker->snapshot;

	begin(batch, instance, header->kind, takes_as_end(snapshot, header), batch->now_ns);
	batch->flags = header->flags & ~PV_EPOCH_MASK;
	if (pv_epoch_resolve(&snapshot->settings.timing, batch->now_ns, header->flags,
			     &batch->epoch))
		batch->keys = pv_keyring_get(&instance->keyring, worker->aes, &snapshot->root_key,
					     header->protocol, batch->epoch);
}

/*
 * Lists in @batch the packets in @todo whose headers begin like @first, and which the node takes in
 * the same role. Returns the others. In most bursts there are none.
 */
PV_INLINE uint32_t gather_class(const struct pv_snapshot *snapshot, struct pv_batch *batch,
				struct pv_packet *packets, uint32_t todo,
				const struct pv_header *first, bool at_end)
{
	const uint64_t class = pv_load(first, PV_HEADER_CLASS_LEN);
	uint32_t others = 0;
	unsigned int n = 0;

	PV_FOR_EACH_BIT(i, todo) {
		struct pv_packet *packet = &packets[i];
		const struct pv_header *header = (const struct pv_header *)packet->data;

		if (PV_UNLIKELY(packet->len < sizeof(*header) ||
				pv_load(header, PV_HEADER_CLASS_LEN) != class)) {
			others |= UINT32_C(1) << i;
			continue;
		}
		if (PV_LIKELY(hop_is_possible(header, at_end)))
			batch->packet[n++] = packet;
		else if (takes_as_end(snapshot, header) != at_end)
			others |= UINT32_C(1) << i;
		else
			packet->verdict = PV_DROP_BAD_HOP;
	}
	batch->n = n;
	return others;
}

/* Handles one batch of the packets in @todo, starting with that of @first. Returns the others. */
static uint32_t receive_class(struct pv_worker *worker, struct pv_packet *packets, uint32_t todo,
			      const struct pv_header *first, uint64_t now_ns)
{
	const struct pv_snapshot *snapshot = worker->snapshot;
	struct pv_batch batch;
	/* The compiler makes a copy for each role. */
	const uint32_t others =
		takes_as_end(snapshot, first)
			? gather_class(snapshot, &batch, packets, todo, first, true)
			: gather_class(snapshot, &batch, packets, todo, first, false);

	batch.now_ns = now_ns;
	pv_worker_begin_batch(worker, &batch, first);
	batch.protocol->packet.validate(worker, &batch);
	commit(worker, &batch);
	return others;
}

/*
 * Drops those of @n packets whose link is revoked, and returns the others. If @leaving, it looks
 * only at the packets that are to be forwarded.
 */
static uint32_t drop_on_revoked_links(const struct pv_snapshot *snapshot, struct pv_packet *packets,
				      unsigned int n, bool leaving)
{
	uint32_t others = 0;

	for (unsigned int i = 0; i < n; i++) {
		if ((!leaving || packets[i].verdict == PV_FORWARD) &&
		    pv_snapshot_link_is_revoked(snapshot, packets[i].interface))
			packets[i].verdict = PV_DROP_REVOKED;
		else
			others |= UINT32_C(1) << i;
	}
	return others;
}

static void receive_burst(struct pv_worker *worker, struct pv_packet *packets, unsigned int n,
			  uint64_t now_ns)
{
	const struct pv_snapshot *snapshot = worker->snapshot;
	uint32_t todo = pv_first_bits(n);

	if (PV_UNLIKELY(snapshot->n_revoked_ids != 0))
		todo = drop_on_revoked_links(snapshot, packets, n, false);
	while (todo != 0) {
		struct pv_packet *packet = &packets[__builtin_ctz(todo)];
		const struct pv_header *header = (const struct pv_header *)packet->data;

		packet->verdict = packet->len < sizeof(*header) ? PV_DROP_TRUNCATED
								: check_class(worker, header);
		if (packet->verdict == PV_FORWARD)
			todo = receive_class(worker, packets, todo, header, now_ns);
		else
			todo &= todo - 1;
	}
	if (PV_UNLIKELY(snapshot->n_revoked_ids != 0))
		drop_on_revoked_links(snapshot, packets, n, true);
}

void pv_worker_receive(struct pv_worker *worker, struct pv_packet *packets, unsigned int n,
		       uint64_t now_ns)
{
	worker->busy = true;
	if (PV_UNLIKELY(worker->censuses != NULL))
		pv_censuses_count_arrivals(worker, packets, n, now_ns);
	for (size_t at = 0; at < n; at += PV_BURST)
		receive_burst(worker, packets + at, (unsigned int)PV_MIN(n - at, PV_BURST), now_ns);
}

/* Returns PV_FORWARD if the packet can be sent on its session's @leg, or the reason for a drop. */
static enum pv_verdict check_outbound(const struct pv_worker *worker,
				      const struct pv_packet *packet, enum pv_kind kind,
				      const void *leg)
{
	const struct pv_session *session = packet->session;

	/* A probe finds out whether the path has become wider, and receipts may be from before. */
	if (packet->len > session->mtu && (kind == PV_KIND_DATA || packet->len > session->max_mtu))
		return PV_DROP_TOO_BIG;
	if (packet->headroom < session->header_len)
		return PV_DROP_NO_HEADROOM;
	if (leg == NULL)
		return PV_DROP_SESSION_EXPIRED;
	if (session->protocol->stamped && worker->stamper.next < worker->snapshot->first_stamp)
		return PV_DROP_STARTING;
	return PV_FORWARD;
}

/* Sorts up to PV_BURST packets by protocol and flags, and has each protocol add its headers. */
static void originate_burst(struct pv_worker *worker, struct pv_packet *packets, unsigned int n,
			    enum pv_kind kind, uint64_t now_ns)
{
	uint64_t epoch = pv_epoch_at(&worker->snapshot->settings.timing, now_ns);
	uint32_t todo = pv_first_bits(n);

	/* The store is ordered by stamps, so it must be empty before they go back. */
	if (pv_stamper_sync(&worker->stamper, &worker->snapshot->settings.timing, now_ns) &&
	    worker->confirm_store != NULL)
		pv_confirm_store_expire(worker->confirm_store, UINT32_MAX * PV_NS_PER_S);
	for (unsigned int i = 0; i < n; i++)
		__builtin_prefetch(packets[i].session);
	for (unsigned int i = 0; i < n; i++) {
		const struct pv_session *session = packets[i].session;

		if (PV_UNLIKELY(session == NULL)) {
			packets[i].verdict = PV_DROP_NO_SESSION;
			todo &= ~(UINT32_C(1) << i);
			continue;
		}
		pv_session_prefetch_legs(session, epoch);
		__builtin_prefetch(&worker->counters[session->index]);
	}
	while (todo != 0) {
		const struct pv_session *first = packets[__builtin_ctz(todo)].session;
		const struct pv_protocol *protocol = first->protocol;
		const uint8_t flags = first->flags;
		struct pv_batch batch;

		batch.n = 0;
		PV_FOR_EACH_BIT(i, todo) {
			struct pv_packet *packet = &packets[i];
			const struct pv_session *session = packet->session;
			const void *leg;

			if (session->protocol != protocol || session->flags != flags)
				continue;
			todo &= ~(UINT32_C(1) << i);
			leg = pv_session_outbound(session, epoch);
			packet->verdict = check_outbound(worker, packet, kind, leg);
			if (packet->verdict != PV_FORWARD)
				continue;
			__builtin_prefetch(leg);
			pv_prefetch(packet->data - session->header_len, session->header_len);
			packet->interface = session->egress;
			batch.leg[batch.n] = leg;
			batch.packet[batch.n++] = packet;
		}
		begin(&batch, worker->instances[protocol->id], kind, true, now_ns);
		batch.epoch = epoch;
		batch.flags = flags;
		protocol->packet.originate(worker, &batch);
		count_sent(worker, &batch);
	}
	if (worker->confirm_store != NULL)
		pv_confirm_store_publish(worker->confirm_store);
}

static void originate(struct pv_worker *worker, struct pv_packet *packets, unsigned int n,
		      enum pv_kind kind, uint64_t now_ns)
{
	for (size_t at = 0; at < n; at += PV_BURST)
		originate_burst(worker, packets + at, (unsigned int)PV_MIN(n - at, PV_BURST), kind,
				now_ns);
}

void pv_worker_send(struct pv_worker *worker, struct pv_packet *packets, unsigned int n,
		    uint64_t now_ns)
{
	worker->busy = true;
	originate(worker, packets, n, PV_KIND_DATA, now_ns);
}

void pv_worker_probe(struct pv_worker *worker, struct pv_packet *packets, unsigned int n,
		     uint64_t now_ns)
{
	originate(worker, packets, n, PV_KIND_PROBE, now_ns);
}

/* Polls the instances in @which, or all if that is NULL, until one of them returns packets. */
static unsigned int poll_instances(struct pv_worker *worker, const bool *which,
				   struct pv_packet *packets, uint64_t now_ns, bool flush)
{
	struct pv_batch batch;

	batch.room = packets;
	batch.n = 0;
	for (struct pv_instance *instance = worker->polled; instance != NULL && batch.n == 0;
	     instance = instance->next) {
		if (which != NULL && !which[instance->protocol->id])
			continue;
		begin(&batch, instance, PV_KIND_DATA, false, now_ns);
		instance->protocol->packet.poll(worker, &batch, flush);
	}
	if (batch.n == 0)
		return 0;
	commit(worker, &batch);
	if (batch.at_end)
		count_sent(worker, &batch);
	return batch.n;
}

/* Expires unconfirmed packets, and puts the confirmations that are due into @packets. */
static unsigned int poll_confirmations(struct pv_worker *worker, struct pv_packet *packets,
				       uint64_t now_ns, bool flush)
{
	unsigned int n;

	pv_confirm_store_expire(worker->confirm_store, now_ns);
	n = pv_confirm_sender_take(worker->confirm_sender, packets, now_ns, flush);
	if (n != 0)
		originate(worker, packets, n, PV_KIND_CONFIRMATION, now_ns);
	return n;
}

unsigned int pv_worker_poll_some(struct pv_worker *worker, const bool *which,
				 struct pv_packet packets[PV_BURST], uint64_t now_ns, bool flush)
{
	unsigned int n = 0;

	worker->due_ns = UINT64_MAX;
	if (worker->polled != NULL)
		n = poll_instances(worker, which, packets, now_ns, flush);
	if (n == 0 && worker->confirm_store != NULL)
		n = poll_confirmations(worker, packets, now_ns, flush);
	if (n == 0) {
		worker->turn++;
		worker->busy = false;
	}
	return n;
}

uint64_t pv_worker_due(const struct pv_worker *worker)
{
	return worker->due_ns;
}

unsigned int pv_worker_poll(struct pv_worker *worker, struct pv_packet packets[PV_BURST],
			    uint64_t now_ns)
{
	return pv_worker_poll_some(worker, NULL, packets, now_ns, false);
}

unsigned int pv_worker_flush(struct pv_worker *worker, struct pv_packet packets[PV_BURST],
			     uint64_t now_ns)
{
	return pv_worker_poll_some(worker, NULL, packets, now_ns, true);
}
