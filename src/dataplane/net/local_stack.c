/* SPDX-License-Identifier: BSD-3-Clause */
#include "dataplane/net/icmp.h"
#include "dataplane/net/local_stack_state.h"

#define WAIT_NS (PV_NEIGHBOR_RETRY_NS * 3 / 2) /* so that one lost question loses no frame */
#define WAITING_EACH 64 /* so that one silent neighbor leaves room for the others */

/* Errors, and questions on the LAN, which other people's packets cause. */
#define SPEECH_RATE pv_rate_of(1000, 100)

/* Frees the frame if the port does not take it. */
static bool transmit(const struct pv_local_stack *host, int port, struct rte_mbuf *frame)
{
	struct pv_port *out = host->setup->ports[port];

	if (frame != NULL && out->transmit(out, &frame, 1) == 1)
		return true;
	rte_pktmbuf_free(frame);
	return false;
}

void pv_local_stack_send(struct pv_local_stack *host, int port, const void *frame, size_t len)
{
	if (transmit(host, port, pv_frame_new(host->setup->pool, frame, len)))
		host->counters->host_sent++;
	else
		host->counters->host_unsent++;
}

bool pv_local_stack_may_speak(struct pv_local_stack *host, uint64_t now_ns)
{
	const bool may = pv_rate_limit_take(&host->speech, SPEECH_RATE, now_ns);

	host->counters->host_unsent += !may;
	return may;
}

static void ask(struct pv_local_stack *host, const struct pv_neighbor *neighbor)
{
	uint8_t frame[PV_DISCOVERY_MAX_LEN];

	pv_local_stack_send(host, neighbor->own->port, frame,
			    pv_discovery_ask(frame, neighbor->own, &neighbor->address));
}

const struct pv_own_address *pv_local_stack_lan_address(const struct pv_local_stack *host,
							const struct pv_address *other)
{
	const struct pv_own_address *found = NULL;
	int best = 0;

	for (size_t i = 0; i < host->setup->port_config->lan.n_addresses; i++) {
		const struct pv_subnet *subnet = &host->addresses[i].subnet;
		const int fit = (subnet->address.len == other->len) + pv_subnet_has(subnet, other) +
				pv_address_equal(&subnet->address, other);

		found = fit > best ? &host->addresses[i] : found;
		best = PV_MAX(best, fit);
	}
	return found;
}

struct pv_neighbor *pv_local_stack_lan_next_hop(struct pv_local_stack *host,
						const struct pv_own_address *own,
						const struct pv_address *destination,
						uint64_t now_ns)
{
	struct pv_neighbor *neighbor;

	if (own == NULL || !pv_address_is_unicast(destination) ||
	    pv_subnet_is_broadcast(&own->subnet, destination))
		return NULL;
	if (!pv_subnet_has(&own->subnet, destination)) {
		destination = &host->setup->port_config->lan.next_hop
				       .routers[destination->len == PV_IPV6_LEN];
		own = pv_local_stack_lan_address(host, destination);
	}
	if (own == NULL)
		return NULL;
	neighbor = pv_lan_neighbor(host->lan, destination, own, now_ns);
	/* A scan that uses up the limit must not make the gateway forget known hosts. */
	if (pv_neighbor_should_ask(neighbor, now_ns) &&
	    (neighbor->known || pv_local_stack_may_speak(host, now_ns)))
		ask(host, neighbor);
	return neighbor;
}

static bool waits_for(const struct waiting *waiting, const struct pv_neighbor *neighbor)
{
	return waiting->own == neighbor->own &&
	       pv_address_equal(&waiting->address, &neighbor->address);
}

enum pv_verdict pv_local_stack_wait(struct pv_local_stack *host, const struct pv_neighbor *neighbor,
				    const struct pv_packet *frame, uint64_t now_ns)
{
	size_t ahead = 0;

	if (pv_port_is_down(host->setup->ports[neighbor->own->port]))
		return PV_DROP_LINK_DOWN;
	for (size_t i = 0; i < host->n_waiting; i++)
		ahead += waits_for(&host->waiting[i], neighbor);
	if (ahead == WAITING_EACH || host->n_waiting == PV_LOCAL_STACK_MAX_WAITING)
		return PV_DROP_NO_NEIGHBOR;
	host->waiting[host->n_waiting++] = (struct waiting){ pv_frame_finish(frame), neighbor->own,
							     neighbor->address, now_ns };
	return PV_HELD;
}

static void learn(struct pv_local_stack *host, struct pv_neighbor *neighbor,
		  const struct pv_discovery *heard, uint64_t now_ns)
{
	const int port = neighbor->own->port;
	const enum pv_verdict sent =
		port == host->setup->port_config->lan.next_hop.port ? PV_DELIVER : PV_FORWARD;
	size_t kept = 0;

	pv_neighbor_learn(neighbor, heard, now_ns);
	for (size_t i = 0; i < host->n_waiting; i++) {
		struct rte_mbuf *frame = host->waiting[i].frame;

		if (!waits_for(&host->waiting[i], neighbor)) {
			host->waiting[kept++] = host->waiting[i];
			continue;
		}
		rte_pktmbuf_mtod(frame, struct pv_ether *)->to = neighbor->mac;
		host->counters->verdict[transmit(host, port, frame)
						? sent
						: pv_port_refusal(host->setup->ports[port])]++;
	}
	host->n_waiting = kept;
}

/* As in RFC 826, any message renews what is known, and only a question for this node adds to it. */
void pv_local_stack_learn(struct pv_local_stack *host, const struct pv_news *news, uint64_t now_ns)
{
	const struct pv_discovery *heard = &news->heard;
	const int port = news->port;
	const uint16_t vlan = news->vlan;
	const struct pv_own_address *asked = find_own(host, port, vlan, &heard->wanted);

	for (struct pv_neighbor *next = host->next_hops; next < host->next_hops + host->n_next_hops;
	     next++) {
		if (!is_on(next->own, port, vlan) ||
		    !pv_address_equal(&next->address, &heard->speaker))
			continue;
		if (news->silent)
			next->known = false;
		else
			learn(host, next, heard, now_ns);
	}
	if (host->lan != NULL && is_on(host->addresses, port, vlan) && heard->speaker.len != 0) {
		const bool add = asked != NULL && pv_subnet_has(&asked->subnet, &heard->speaker);
		struct pv_neighbor *neighbor =
			pv_lan_neighbor(host->lan, &heard->speaker, add ? asked : NULL, now_ns);

		if (neighbor != NULL)
			learn(host, neighbor, heard, now_ns);
	}
}

static void hear(struct pv_local_stack *host, const struct pv_news *news, uint64_t now_ns)
{
	const struct pv_discovery *heard = &news->heard;
	const struct pv_own_address *asked = find_own(host, news->port, news->vlan, &heard->wanted);
	uint8_t frame[PV_DISCOVERY_MAX_LEN];

	/* The second case is a replica of this node that announces itself. */
	if (asked != NULL && !pv_address_equal(&heard->wanted, &heard->speaker))
		pv_local_stack_send(host, news->port, frame,
				    pv_discovery_answer(frame, asked, heard));
	pv_local_stack_learn(host, news, now_ns);
	pv_crew_tell(host->setup->crew, host->setup->index, news);
}

/* Whether a frame is IP for one of this node's addresses, of which it answers a ping. */
static bool take_ip(struct pv_local_stack *host, int port, struct pv_packet *frame,
		    const struct pv_headers *headers)
{
	const struct pv_framing *framing = &headers->framing;
	const struct pv_ip *ip = &headers->ip;
	struct pv_ether *ether = (struct pv_ether *)frame->data;
	uint8_t *bytes = frame->data + framing->len;
	const struct pv_own_address *own;
	struct pv_address destination;

	if (headers->ip_verdict != PV_FORWARD || framing->len + ip->len > frame->len ||
	    pv_mac_is_group(&ether->to) || pv_mac_is_group(&ether->from))
		return false;
	destination = pv_ip_destination(ip);
	own = find_own(host, port, framing->vlan, &destination);
	if (own == NULL)
		return false;
	if (pv_icmp_echo(bytes, ip)) {
		ether->to = ether->from;
		ether->from = own->mac;
		pv_local_stack_send(host, port, ether, framing->len + ip->len);
		return true;
	}
	/* On a link, anything else is a mistake that deserves its reason. */
	return port == host->setup->port_config->lan.next_hop.port;
}

static bool take_query(struct pv_local_stack *host, int port, const struct pv_packet *frame,
		       const struct pv_headers *headers, uint64_t now_ns)
{
	struct pv_mld_query query;

	return pv_mac_is_group(&((const struct pv_ether *)frame->data)->to) &&
	       pv_mld_read(frame, headers, &query) &&
	       pv_local_stack_hear_query(host, port, headers->framing.vlan, &query, now_ns);
}

bool pv_local_stack_take(struct pv_local_stack *host, int port, struct pv_packet *frame,
			 const struct pv_headers *headers, uint64_t now_ns)
{
	const bool other_ip =
		headers->ip_verdict == PV_FORWARD && headers->ip.protocol != IPPROTO_ICMPV6;
	struct pv_discovery heard;

	if (!other_ip && pv_discovery_read(frame, &headers->framing, &heard))
		hear(host, &(struct pv_news){ heard, headers->framing.vlan, port, false }, now_ns);
	else if (!take_query(host, port, frame, headers, now_ns) &&
		 !take_ip(host, port, frame, headers))
		return false;
	host->counters->host_received++;
	rte_pktmbuf_free(frame->buffer);
	return true;
}

/* When a port comes up, another machine may be at either end of its wire. */
static void greet(struct pv_local_stack *host, int port)
{
	pv_local_stack_announce(host, port);
	for (struct pv_neighbor *next = host->next_hops; next < host->next_hops + host->n_next_hops;
	     next++)
		if (next->own->port == port)
			next->heard_ns = next->asked_ns = 0;
}

static void tend_links(struct pv_local_stack *host, uint64_t now_ns)
{
	for (unsigned int port = 0; port < host->setup->port_config->n_ports; port++) {
		const uint32_t bit = UINT32_C(1) << port;
		const bool up = !pv_port_is_down(host->setup->ports[port]);

		if (up && !(host->greeted & bit))
			greet(host, (int)port);
		host->greeted = up ? host->greeted | bit : host->greeted & ~bit;
	}
	for (struct pv_neighbor *next = host->next_hops; next < host->next_hops + host->n_next_hops;
	     next++) {
		if (!(host->greeted >> next->own->port & 1) ||
		    !pv_neighbor_should_ask(next, now_ns))
			continue;
		ask(host, next);
		if (!next->known)
			pv_crew_tell(host->setup->crew, 0,
				     &(struct pv_news){ .heard.speaker = next->address,
							.vlan = next->own->vlan,
							.port = next->own->port,
							.silent = true });
	}
}

static bool is_for_lan(const struct pv_local_stack *host, const struct waiting *waiting)
{
	return waiting->own->port == host->setup->port_config->lan.next_hop.port;
}

static size_t drop_old_frames(struct pv_local_stack *host, uint64_t now_ns, bool all,
			      struct rte_mbuf **undelivered)
{
	size_t count = 0, n_undelivered = 0;

	for (; count < host->n_waiting; count++) {
		const struct waiting *waiting = &host->waiting[count];

		if (!all && now_ns - waiting->since_ns < WAIT_NS)
			break;
		if (!all && is_for_lan(host, waiting))
			undelivered[n_undelivered++] = waiting->frame;
		else
			rte_pktmbuf_free(waiting->frame);
	}
	host->counters->verdict[PV_DROP_NO_NEIGHBOR] += count;
	host->n_waiting -= count;
	memmove(host->waiting, host->waiting + count, host->n_waiting * sizeof(*host->waiting));
	return n_undelivered;
}

size_t pv_local_stack_poll(struct pv_local_stack *host, uint64_t now_ns, bool flush,
			   struct rte_mbuf *undelivered[PV_LOCAL_STACK_MAX_WAITING])
{
	size_t n;

	if (!flush && now_ns - host->ticked_ns < TICK_NS)
		return 0;
	host->ticked_ns = now_ns;
	n = drop_old_frames(host, now_ns, flush, undelivered);
	pv_local_stack_count_down(host);
	if (host->setup->index == 0)
		tend_links(host, now_ns);
	/* A packet or two are often all that there is for a host, so they cause the retry too. */
	for (size_t i = 0; i < host->n_waiting; i++)
		if (is_for_lan(host, &host->waiting[i]))
			pv_local_stack_lan_next_hop(host, host->waiting[i].own,
						    &host->waiting[i].address, now_ns);
	return n;
}
