/* SPDX-License-Identifier: BSD-3-Clause */
#include <rte_errno.h>

#include "dataplane/worker/crew.h"

#define NEWS 255

static struct rte_ring *new_ring(size_t element_len, unsigned int count)
{
	static unsigned int serial;
	char name[RTE_RING_NAMESIZE];

	snprintf(name, sizeof(name), "pv_crew%u", serial++);
	return rte_ring_create_elem(name, (unsigned int)element_len, count + 1, SOCKET_ID_ANY,
				    RING_F_SC_DEQ);
}

int pv_crew_init(struct pv_crew *crew, unsigned int count, struct pv_error *error)
{
	bool made;

	*crew = (struct pv_crew){ .count = count,
				  .to_agent = new_ring(sizeof(struct pv_errand), PV_MAX_ERRANDS),
				  .to_send = new_ring(sizeof(struct pv_errand), PV_MAX_ERRANDS),
				  .blank_frames = new_ring(sizeof(void *), PV_MAX_ERRANDS),
				  .spent_frames = new_ring(sizeof(void *), PV_MAX_ERRANDS),
				  .blanks_owed = PV_MAX_ERRANDS,
				  .trace = new_ring(sizeof(struct pv_trace_record),
						    PV_TRACE_MAX_PACKETS) };
	made = crew->to_agent != NULL && crew->to_send != NULL && crew->blank_frames != NULL &&
	       crew->spent_frames != NULL && crew->trace != NULL;
	for (unsigned int i = 0; made && i < count; i++) {
		crew->mailboxes[i].packets =
			new_ring(sizeof(struct pv_packet), PV_HAND_OFF_PACKETS);
		crew->mailboxes[i].news = new_ring(sizeof(struct pv_news), NEWS);
		made = crew->mailboxes[i].packets != NULL && crew->mailboxes[i].news != NULL;
	}
	return made ? 0
		    : pv_fail(error, ENOMEM,
			      "DPDK has no room for the workers' rings: %s; give it more memory",
			      rte_strerror(rte_errno));
}

void pv_crew_restock(struct pv_crew *crew, struct rte_mempool *pool)
{
	struct rte_mbuf *frames[PV_BURST];
	unsigned int n =
		rte_ring_dequeue_burst(crew->spent_frames, (void **)frames, PV_BURST, NULL);

	rte_pktmbuf_free_bulk(frames, n);
	for (; crew->blanks_owed != 0; crew->blanks_owed -= n) {
		n = PV_MIN(crew->blanks_owed, PV_BURST);
		if (rte_pktmbuf_alloc_bulk(pool, frames, n) != 0)
			return;
		rte_ring_enqueue_bulk(crew->blank_frames, (void **)frames, n, NULL);
	}
}

void pv_crew_tell(struct pv_crew *crew, unsigned int teller, const struct pv_news *news)
{
	for (unsigned int i = 0; i < crew->count; i++)
		if (i != teller)
			rte_ring_enqueue_burst_elem(crew->mailboxes[i].news, news, sizeof(*news), 1,
						    NULL);
}

void pv_crew_trace(struct pv_crew *crew, const struct pv_trace_record *record)
{
	/* Acquire: whoever sees a new trace's budget must see its choice of packets too. */
	if (__atomic_load_n(&crew->trace_budget, __ATOMIC_ACQUIRE) <= 0 ||
	    (record->verdict < PV_DROP_FIRST &&
	     __atomic_load_n(&crew->trace_drops, __ATOMIC_RELAXED)))
		return;
	if (__atomic_fetch_sub(&crew->trace_budget, 1, __ATOMIC_RELAXED) > 0)
		rte_ring_enqueue_burst_elem(crew->trace, record, sizeof(*record), 1, NULL);
}

bool pv_crew_read_trace(struct pv_crew *crew, struct pv_trace_record *record)
{
	return rte_ring_dequeue_elem(crew->trace, record, sizeof(*record)) == 0;
}

void pv_crew_stop_trace(struct pv_crew *crew)
{
	__atomic_store_n(&crew->trace_budget, 0, __ATOMIC_RELAXED);
}

void pv_crew_start_trace(struct pv_crew *crew, unsigned int count, bool drops)
{
	struct pv_trace_record old;

	pv_crew_stop_trace(crew);
	while (pv_crew_read_trace(crew, &old))
		;
	__atomic_store_n(&crew->trace_drops, drops, __ATOMIC_RELAXED);
	__atomic_store_n(&crew->trace_budget, (int32_t)count, __ATOMIC_RELEASE);
}
