/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Attacks on data packets. Each attack is a route by which the cheating nodes try to lead one burst
 * to the destination. enum pv_attack in cheat/cheat.h says what each attack tries.
 */
#include "cheat/internal.h"

/* In a noisy attack, a burst gets a random edit before one node in this many. */
#define NOISE 4

/* Stores a copy of @burst for pv_cheat_recall(), over the oldest one if the memory is full. */
static void remember(struct pv_cheat *cheat, const struct pv_cheat_burst *burst)
{
	if (burst->n != 0)
		cheat->memory->bursts[cheat->memory->n_bursts++ % PV_CHEAT_MEMORY] = *burst;
}

/*
 * Fills @burst with @count new packets from the source. It also stores a copy for
 * pv_cheat_recall().
 */
static void originate(struct pv_cheat *cheat, struct pv_cheat_burst *burst, unsigned int count)
{
	burst->n = count;
	cheat->io.originate(cheat->io.context, burst);
	remember(cheat, burst);
}

/* Has the cheating source send the payloads of @burst again, stamped @ahead_ns in the future. */
static void originate_again(struct pv_cheat *cheat, struct pv_cheat_burst *burst, uint64_t ahead_ns)
{
	struct pv_worker *worker = cheat->corrupt[0];
	const struct pv_stamper stamper = worker->stamper;
	const struct pv_session *session, *own = NULL;

	PV_FOR_EACH_SESSION(session, worker->snapshot)
		own = session->number == cheat->params.number ? session : own;
	PV_FOR_EACH_PACKET(packet, burst) {
		const struct pv_span payload = pv_cheat_payload(packet);

		memmove(packet->bytes, payload.data, packet->len = payload.len);
	}
	pv_cheat_burst_send(burst, worker, own, pv_cheat_now(cheat) + ahead_ns);
	if (ahead_ns != 0)
		worker->stamper = stamper;
}

/*
 * Runs the protocol's update at the cheating router @hop on one packet, even if the packet's proof
 * is wrong. Only for protocols that never hold a packet back.
 */
static void update_regardless(struct pv_cheat *cheat, unsigned int hop, struct pv_cheat_packet *own)
{
	const struct pv_header *header = (const struct pv_header *)own->bytes;
	struct pv_packet packet = { .data = own->bytes,
				    .len = (uint32_t)own->len,
				    .interface = cheat->params.hop[hop].ingress };
	struct pv_batch batch = { .packet = { &packet }, .n = 1, .now_ns = pv_cheat_now(cheat) };

	if (header->protocol != cheat->params.protocol->id || header->hops != cheat->params.hops ||
	    header->kind != PV_KIND_DATA)
		return;
	pv_worker_begin_batch(cheat->corrupt[hop], &batch, header);
	batch.protocol->packet.validate(cheat->corrupt[hop], &batch);
	/*
	 * A protocol with receipts has a mark to add, and has computed that mark by the time that
	 * it refuses the packet. So the packet can be made live again for the update.
	 */
	batch.live |=
		batch.protocol->format.receipt_len != NULL &&
		(packet.verdict == PV_DROP_BAD_PROOF || packet.verdict == PV_DROP_BAD_PAYLOAD);
	batch.protocol->packet.update(cheat->corrupt[hop], &batch);
}

/*
 * Passes @burst through the cheating router @hop. The router does its part as often as it likes,
 * and lets none of its own checks stop the packets.
 */
static void pass_cheating_router(struct pv_cheat *cheat, unsigned int hop,
				 struct pv_cheat_burst *burst)
{
	struct pv_worker *worker = cheat->corrupt[hop];
	const struct pv_snapshot *snapshot = worker->snapshot;
	struct pv_snapshot without_filter = *snapshot;
	struct pv_cheat_burst passed = *burst;

	pv_cheat_unmask(cheat, hop, burst);
	if (cheat->params.protocol->packet.poll == NULL) {
		for (unsigned int i = 0; i < burst->n; i++)
			update_regardless(cheat, hop, &burst->packet[i]);
		return;
	}
	without_filter.replay = NULL;
	worker->snapshot = &without_filter;
	pv_cheat_burst_receive(&passed, worker, cheat->params.hop[hop].ingress, PV_FORWARD,
			       pv_cheat_now(cheat));
	worker->snapshot = snapshot;
	if (passed.n != 0)
		*burst = passed;
	else
		pv_cheat_impersonate(cheat, hop, burst);
}

/*
 * Leads @burst through the hops from @first up to but not including @stop. Before each hop it sets
 * the packets' hop index and, in a noisy attack, may edit them. After each hop it stores a copy for
 * pv_cheat_recall().
 */
static void travel(struct pv_cheat *cheat, struct pv_cheat_burst *burst, unsigned int first,
		   unsigned int stop)
{
	for (unsigned int hop = first; hop < stop && burst->n != 0; hop++) {
		if (cheat->noisy && pv_cheat_draw(cheat, NOISE) == 0)
			pv_cheat_edit_at_random(cheat, burst);
		for (unsigned int i = 0; i < burst->n; i++)
			((struct pv_header *)burst->packet[i].bytes)->hop = (uint8_t)hop;
		if (cheat->corrupt[hop] != NULL)
			pass_cheating_router(cheat, hop, burst);
		else
			cheat->io.visit(cheat->io.context, hop, burst);
		remember(cheat, burst);
	}
}

/* Leads @burst from hop @first to the destination. */
static void finish(struct pv_cheat *cheat, struct pv_cheat_burst *burst, unsigned int first)
{
	travel(cheat, burst, first, cheat->params.hops + 1);
}

/* Draws a router that is @honest or not. Returns its hop, or the destination's if there is none. */
static unsigned int draw_router(struct pv_cheat *cheat, bool honest)
{
	unsigned int routers[PV_MAX_HOPS], count = 0;

	for (unsigned int hop = 1; hop < cheat->params.hops; hop++)
		if ((cheat->corrupt[hop] == NULL) == honest)
			routers[count++] = hop;
	return count != 0 ? routers[pv_cheat_draw(cheat, count)] : cheat->params.hops;
}

/*
 * Tries to make @burst look as if it had passed the honest router @hop. It picks a method at
 * random, or none, and notes the router in cheat->skipped.
 */
static void go_around(struct pv_cheat *cheat, struct pv_cheat_burst *burst, unsigned int hop)
{
	const unsigned int variant = pv_cheat_draw(cheat, 8);

	cheat->skipped = hop;
	if (variant == 0)
		pv_cheat_splice(cheat, burst, (int)hop, pv_cheat_recall(cheat), (int)hop, NULL);
	else if (variant == 1)
		pv_cheat_impersonate(cheat, draw_router(cheat, false) % cheat->params.hops, burst);
	else if (variant > 2)
		pv_cheat_impersonate(cheat, hop, burst);
}

/* After a change to what the proof covers: half of the time, redoes the hops before @stop. */
static void maybe_prove_again(struct pv_cheat *cheat, struct pv_cheat_burst *burst,
			      unsigned int stop)
{
	for (unsigned int hop = pv_cheat_draw(cheat, 2) ? 0 : stop; hop < stop; hop++)
		pv_cheat_impersonate(cheat, hop, burst);
}

/*
 * Carries out PV_ATTACK_ALTER: leads @burst to the destination, and changes the payloads at a
 * random point of the path.
 */
static void alter(struct pv_cheat *cheat, struct pv_cheat_burst *burst)
{
	const unsigned int at = 1 + pv_cheat_draw(cheat, cheat->params.hops);

	travel(cheat, burst, 1, at);
	pv_cheat_switch_payloads(cheat, burst, pv_cheat_draw(cheat, 4) != 0);
	maybe_prove_again(cheat, burst, at);
	finish(cheat, burst, at);
}

/* Delivers @burst, and then sends a copy, a part of it or an older burst from a random hop on. */
static void replay(struct pv_cheat *cheat, struct pv_cheat_burst *burst)
{
	const unsigned int at = 1 + pv_cheat_draw(cheat, cheat->params.hops);
	const unsigned int variant = pv_cheat_draw(cheat, 5);
	struct pv_cheat_burst copy, fresh;

	travel(cheat, burst, 1, at);
	copy = *burst;
	finish(cheat, burst, at);
	if (variant == 0) {
		copy = *pv_cheat_recall(cheat);
	} else if (variant == 1) {
		copy.n -= copy.n > 1; /* in symphony-pr the rest of the group gets a new stamp */
	} else if (variant == 2) {
		pv_cheat_restamp(cheat, &copy);
		maybe_prove_again(cheat, &copy, at);
	} else if (variant == 3) {
		originate(cheat, &fresh, copy.n);
		travel(cheat, &fresh, 1, at);
		pv_cheat_copy_payloads(&fresh, &copy);
		copy = fresh;
	}
	finish(cheat, &copy, at);
}

/* Carries out PV_ATTACK_SKIP: leads @burst to the destination around one random honest router. */
static void skip(struct pv_cheat *cheat, struct pv_cheat_burst *burst)
{
	const unsigned int victim = draw_router(cheat, true);

	travel(cheat, burst, 1, victim);
	go_around(cheat, burst, victim);
	finish(cheat, burst, victim + 1);
}

/* Jumps from a cheating router to a later node, showing the router's own fields as that node's. */
static void shortcut(struct pv_cheat *cheat, struct pv_cheat_burst *burst)
{
	const unsigned int from = draw_router(cheat, false), hops = cheat->params.hops;
	const unsigned int to =
		pv_cheat_draw(cheat, 2) ? hops : hops - pv_cheat_draw(cheat, hops - from);

	travel(cheat, burst, 1, from);
	pv_cheat_splice(cheat, burst, (int)to, burst, (int)from, NULL);
	finish(cheat, burst, to);
}

/*
 * Visits one honest router last. That router sees the packets either as they are by then, or as
 * they were when it was its turn.
 */
static void reorder(struct pv_cheat *cheat, struct pv_cheat_burst *burst)
{
	const unsigned int victim = draw_router(cheat, true);
	struct pv_cheat_burst copy;

	travel(cheat, burst, 1, victim);
	copy = *burst;
	go_around(cheat, burst, victim);
	travel(cheat, burst, victim + 1, cheat->params.hops);
	if (pv_cheat_draw(cheat, 4) == 0) {
		travel(cheat, burst, victim, victim + 1);
	} else {
		travel(cheat, &copy, victim, victim + 1);
		pv_cheat_splice(cheat, burst, (int)victim, &copy, (int)victim, NULL);
	}
	finish(cheat, burst, cheat->params.hops);
}

/*
 * Copies one random field of @burst into @carrier, so that the routers work on the field there.
 * After @wait_ns, @burst goes around all honest routers and takes the field back.
 */
static void smuggle(struct pv_cheat *cheat, struct pv_cheat_burst *burst,
		    struct pv_cheat_burst *carrier, uint64_t wait_ns)
{
	const char *name = pv_cheat_draw_name(cheat, burst);

	pv_cheat_splice(cheat, carrier, PV_NO_HOP, burst, PV_NO_HOP, name);
	travel(cheat, carrier, 1, cheat->params.hops);
	cheat->io.wait(cheat->io.context, wait_ns);
	for (unsigned int hop = 1; hop < cheat->params.hops; hop++) {
		if (cheat->corrupt[hop] != NULL)
			travel(cheat, burst, hop, hop + 1);
		else
			pv_cheat_impersonate(cheat, hop, burst);
	}
	pv_cheat_splice(cheat, burst, PV_NO_HOP, carrier, PV_NO_HOP, name);
	finish(cheat, burst, cheat->params.hops);
}

/* Has honest routers process another payload than the one that is delivered. */
static void decoy(struct pv_cheat *cheat, struct pv_cheat_burst *burst)
{
	const unsigned int victim = draw_router(cheat, true), variant = pv_cheat_draw(cheat, 3);
	struct pv_cheat_burst carrier;

	if (variant == 0) {
		originate(cheat, &carrier, burst->n);
		smuggle(cheat, burst, &carrier, 0);
		return;
	}
	travel(cheat, burst, 1, victim);
	pv_cheat_switch_payloads(cheat, burst, variant == 1);
	travel(cheat, burst, victim, victim + 1);
	pv_cheat_switch_payloads(cheat, burst, variant == 1);
	finish(cheat, burst, victim + 1);
}

/*
 * Has the routers process packets long before their delivery. A cheating source stamps them for
 * that later time; without the source's help, the routers can only keep them back.
 */
static void advance(struct pv_cheat *cheat, struct pv_cheat_burst *burst)
{
	const struct pv_timing *timing = &cheat->params.timing;
	const uint64_t ahead_ns = 2 * (timing->lifetime_ns + 2 * timing->skew_ns);
	struct pv_cheat_burst later = *burst;

	if (cheat->corrupt[0] != NULL) {
		originate_again(cheat, &later, ahead_ns);
		smuggle(cheat, &later, burst, ahead_ns);
		return;
	}
	travel(cheat, burst, 1, cheat->params.hops);
	cheat->io.wait(cheat->io.context, ahead_ns);
	finish(cheat, burst, cheat->params.hops);
}

/* Forwards @burst along the whole path, as honest nodes would. */
static void behave(struct pv_cheat *cheat, struct pv_cheat_burst *burst)
{
	finish(cheat, burst, 1);
}

void pv_cheat_attack(struct pv_cheat *cheat, enum pv_attack attack, unsigned int count, bool noisy)
{
	static void (*const attacks[PV_ATTACKS])(struct pv_cheat *, struct pv_cheat_burst *) = {
		[PV_ATTACK_NOTHING] = behave,	 [PV_ATTACK_ALTER] = alter,
		[PV_ATTACK_REPLAY] = replay,	 [PV_ATTACK_SKIP] = skip,
		[PV_ATTACK_SHORTCUT] = shortcut, [PV_ATTACK_REORDER] = reorder,
		[PV_ATTACK_DECOY] = decoy,	 [PV_ATTACK_ADVANCE] = advance,
	};
	struct pv_cheat_burst burst;

	cheat->noisy = noisy;
	cheat->skipped = 0;
	originate(cheat, &burst, PV_MIN(count, PV_CHEAT_BURST));
	if (burst.n != 0)
		attacks[attack](cheat, &burst);
}
