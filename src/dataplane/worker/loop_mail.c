/* SPDX-License-Identifier: BSD-3-Clause */
/* What the workers of a node pass to each other: packets by their flows, and news of neighbors. */
#include "dataplane/worker/loop_state.h"

unsigned int pv_loop_hand_off(struct pv_loop *loop, int port, struct pv_packet *packets,
			      unsigned int n)
{
	struct pv_crew *crew = loop->setup.crew;
	struct pv_packet others[PV_BURST];
	unsigned int owners[PV_BURST], kept = 0, n_others = 0;

	for (unsigned int i = 0; i < n; i++) {
		owners[n_others] = pv_crew_owner(crew, packets[i].flow);
		if (owners[n_others] == loop->setup.index)
			packets[kept++] = packets[i];
		else
			others[n_others++] = packets[i];
	}
	for (uint64_t left = (UINT64_C(1) << n_others) - 1; left != 0;) {
		const unsigned int owner = owners[__builtin_ctzll(left)];
		struct pv_packet theirs[PV_BURST];
		unsigned int count = 0, taken;

		PV_FOR_EACH_BIT(i, left) {
			if (owners[i] == owner) {
				theirs[count++] = others[i];
				left &= ~(UINT64_C(1) << i);
			}
		}
		taken = rte_ring_enqueue_burst_elem(crew->mailboxes[owner].packets, theirs,
						    sizeof(*theirs), count, NULL);
		loop->counters.handed_off += taken;
		for (; taken < count; taken++)
			pv_loop_drop_at_port(loop, port, &theirs[taken], PV_DROP_QUEUE_FULL);
	}
	return kept;
}

/* The other worker may have had another revision, so its sessions count for nothing here. */
static unsigned int route_again(struct pv_loop *loop, struct pv_packet *packets, unsigned int n)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < n; i++) {
		const enum pv_verdict verdict = pv_lan_route(&loop->lan, &packets[i]);

		if (verdict == PV_FORWARD)
			packets[kept++] = packets[i];
		else
			pv_loop_drop_at_port(loop, pv_loop_lan_port(loop), &packets[i], verdict);
	}
	return kept;
}

unsigned int pv_loop_open_mail(struct pv_loop *loop)
{
	const struct pv_mailbox *mailbox = &loop->setup.crew->mailboxes[loop->setup.index];
	struct pv_packet packets[PV_BURST];
	unsigned int n, total;
	struct pv_news news;

	for (n = 0; n < PV_BURST && rte_ring_dequeue_elem(mailbox->news, &news, sizeof(news)) == 0;
	     n++)
		pv_local_stack_learn(loop->wires.host, &news, pv_loop_now_ns(loop));
	total = n = rte_ring_dequeue_burst_elem(mailbox->packets, packets, sizeof(*packets),
						PV_BURST, NULL);
	for (unsigned int first = 0, end; first < n; first = end) {
		const bool from_lan = packets[first].interface == 0;

		for (end = first + 1; end < n && (packets[end].interface == 0) == from_lan;)
			end++;
		loop->time_ns = pv_loop_now_ns(loop);
		pv_loop_work_on(loop, from_lan, packets + first,
				from_lan ? route_again(loop, packets + first, end - first)
					 : end - first);
		total += pv_loop_settle(loop, false);
	}
	return total;
}
