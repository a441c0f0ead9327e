/* SPDX-License-Identifier: BSD-3-Clause */
/* Creates the cheating nodes, and passes their bursts through real workers. */
#include "cheat/internal.h"
#include "util/memory.h"

struct pv_cheat *pv_cheat_new(const struct pv_network *network, const struct pv_path *path,
			      const struct pv_cheat_io *io, struct pv_error *error)
{
	struct pv_cheat *cheat =
		pv_secret_new(sizeof(*cheat) + (io != NULL ? sizeof(*cheat->memory) : 0));

	if (cheat == NULL) {
		(void)pv_fail_memory(error);
		return NULL;
	}
	if (pv_path_params(path, network, &cheat->params, error) < 0) {
		pv_cheat_free(cheat);
		return NULL;
	}
	cheat->network = network;
	cheat->digest = pv_params_digest(&cheat->params);
	if (io != NULL)
		cheat->io = *io;
	return cheat;
}

void pv_cheat_free(struct pv_cheat *cheat)
{
	pv_secret_free(cheat);
}

void pv_cheat_seed(struct pv_cheat *cheat, uint64_t seed)
{
	cheat->random = seed;
}

void pv_cheat_corrupt(struct pv_cheat *cheat, unsigned int hop, const struct pv_node *node,
		      struct pv_worker *worker)
{
	/* When a node turns honest, forget the known secrets: they may have come from that node. */
	for (unsigned int i = 0;
	     worker == NULL && cheat->corrupt[hop] != NULL && i <= cheat->params.hops; i++)
		cheat->known.hop[i].part[PV_FOR_SENDER].len = 0;
	cheat->corrupt[hop] = worker;
	cheat->nodes[hop] = node;
}

void pv_cheat_plan(struct pv_cheat *cheat, struct pv_cheat_plan plan)
{
	cheat->plan = plan;
}

const struct pv_node *pv_cheat_any_node(const struct pv_cheat *cheat)
{
	for (unsigned int hop = 0; hop < cheat->params.hops; hop++)
		if (cheat->corrupt[hop] != NULL)
			return cheat->nodes[hop];
	return NULL;
}

struct pv_span pv_cheat_payload(const struct pv_cheat_packet *packet)
{
	const struct pv_header *header = (const struct pv_header *)packet->bytes;
	const size_t len = pv_get16(&header->payload_len);

	if (sizeof(*header) + len > packet->len)
		return (struct pv_span){ packet->bytes, 0 };
	return (struct pv_span){ packet->bytes + packet->len - len, len };
}

/* A burst in buffers with room for a header that grows. */
struct buffers {
	struct pv_packet packets[PV_CHEAT_BURST];
	struct buffer {
		uint64_t origins;
		uint8_t bytes[2 * PV_CHEAT_MAX_LEN];
	} of[PV_CHEAT_BURST];
};

/* Copies the packets of @burst into @buffers. @common has the fields that they all share. */
static void fill(struct buffers *buffers, const struct pv_cheat_burst *burst,
		 struct pv_packet common)
{
	for (unsigned int i = 0; i < burst->n; i++) {
		const struct pv_cheat_packet *packet = &burst->packet[i];

		buffers->of[i].origins = packet->origins;
		common.buffer = &buffers->of[i];
		common.data =
			memcpy(buffers->of[i].bytes + PV_CHEAT_MAX_LEN, packet->bytes, packet->len);
		common.len = (uint32_t)packet->len;
		common.headroom = PV_CHEAT_MAX_LEN;
		buffers->packets[i] = common;
	}
}

/* Appends to @burst the @packets that have @verdict, except those that the worker itself made. */
static void keep(struct pv_cheat_burst *burst, const struct pv_packet *packets, unsigned int n,
		 enum pv_verdict verdict)
{
	for (const struct pv_packet *packet = packets; packet < packets + n; packet++) {
		struct pv_cheat_packet *kept;

		if (packet->verdict != verdict || packet->buffer == NULL ||
		    packet->len > PV_CHEAT_MAX_LEN)
			continue;
		kept = &burst->packet[burst->n++];
		kept->origins = ((const struct buffer *)packet->buffer)->origins;
		memcpy(kept->bytes, packet->data, kept->len = packet->len);
	}
}

/* Flushes @worker, and replaces @burst with the packets that have ended with @verdict. */
static void collect(struct pv_cheat_burst *burst, const struct buffers *buffers,
		    struct pv_worker *worker, enum pv_verdict verdict, uint64_t now_ns)
{
	struct pv_packet packets[PV_BURST];
	unsigned int n = burst->n;

	burst->n = 0;
	keep(burst, buffers->packets, n, verdict);
	pv_worker_background(worker);
	while ((n = pv_worker_flush(worker, packets, now_ns)) != 0)
		keep(burst, packets, n, verdict);
}

void pv_cheat_burst_receive(struct pv_cheat_burst *burst, struct pv_worker *worker,
			    uint16_t interface, enum pv_verdict verdict, uint64_t now_ns)
{
	struct buffers buffers;

	fill(&buffers, burst, (struct pv_packet){ .interface = interface });
	pv_worker_receive(worker, buffers.packets, burst->n, now_ns);
	collect(burst, &buffers, worker, verdict, now_ns);
}

void pv_cheat_burst_send(struct pv_cheat_burst *burst, struct pv_worker *worker,
			 const struct pv_session *session, uint64_t now_ns)
{
	struct buffers buffers;

	fill(&buffers, burst, (struct pv_packet){ .session = session });
	pv_worker_send(worker, buffers.packets, burst->n, now_ns);
	collect(burst, &buffers, worker, PV_FORWARD, now_ns);
}
