/* SPDX-License-Identifier: BSD-3-Clause */
/* Resolves and keeps a node's neighbors, and answers ARP, neighbor discovery, MLD and ping. */
#include <stdlib.h>

#include "dataplane/net/announce.h"
#include "dataplane/net/icmp.h"
#include "dataplane/net/local_stack.h"
#include "util/memory.h"
#include "util/rate_limit.h"

#define WAIT_NS (PV_NEIGHBOR_RETRY_NS * 3 / 2) /* so that one lost request loses no frame */
#define MISSED_NS (2 * PV_NEIGHBOR_RETRY_NS)   /* by then, worker 0 would have asked again */
#define WAITING_EACH 64 /* so that one silent neighbor leaves room for the others */

/* This limits the requests on the LAN, since other hosts' packets cause them. */
#define SEND_RATE pv_rate_of(1000, 100)

/* A frame that waits for the neighbor at @address to be resolved. */
struct waiting {
	struct rte_mbuf *frame;
	const struct pv_own_address *own;
	struct pv_address address;
	uint64_t since_ns;
	uint64_t *unsent; /* from pv_io_unsent() */
};

struct pv_local_stack {
	struct pv_io *io;
	const struct pv_port_config *config;

	/* The LAN's addresses come first, and then those of the service and of the links. */
	struct pv_own_address *addresses;
	struct pv_announce_timers *timers; /* one for each address */
	size_t n_addresses;
	struct pv_neighbor *next_hops; /* of each side, and the links without a fixed MAC */
	struct pv_neighbor *hops_end;  /* the end of that array */
	struct pv_lan_neighbors *lan;  /* NULL if the LAN has no addresses */

	struct waiting waiting[PV_LOCAL_STACK_MAX_WAITING]; /* oldest first */
	size_t n_waiting;
	uint32_t announced; /* a bit for each port that has stayed up since its announcement */
	bool lan_is_down;   /* as of the last tick */
	uint64_t ticked_ns;
	struct pv_rate_limit send_limit;
	uint64_t seed[2];
};

static bool is_on(const struct pv_own_address *own, int port, uint16_t vlan)
{
	return own->port == port && own->vlan == vlan;
}

static const struct pv_own_address *find_own(const struct pv_local_stack *stack, int port,
					     uint16_t vlan, const struct pv_address *address)
{
	for (size_t i = 0; i < stack->n_addresses; i++)
		if (is_on(&stack->addresses[i], port, vlan) &&
		    pv_address_equal(&stack->addresses[i].subnet.address, address))
			return &stack->addresses[i];
	return NULL;
}

static struct pv_own_address *add_address(struct pv_local_stack *stack, struct pv_subnet subnet,
					  int port, uint16_t vlan)
{
	stack->addresses[stack->n_addresses] =
		(struct pv_own_address){ subnet, stack->io->ports[port]->mac, vlan, port };
	return &stack->addresses[stack->n_addresses++];
}

/* Adds the address of an IP link, and a next hop to resolve unless it needs none. */
static void add_link(struct pv_local_stack *stack, const struct pv_link_config *config,
		     struct pv_link *link)
{
	const struct pv_link_form *form = &config->form;
	const struct pv_address *router =
		&config->next_hop.routers[form->address.len == PV_IPV6_LEN];
	const struct pv_own_address *own;

	if (form->encapsulation == PV_IN_ETHERNET || config->revoked)
		return;
	own = add_address(stack, (struct pv_subnet){ .address = form->address }, link->port,
			  form->vlan);
	if (config->next_hop.fixed || link->learns_mac)
		return;
	link->next_hop = stack->hops_end++;
	link->next_hop->address = router->len != 0 ? *router : form->peer_address;
	link->next_hop->own = own;
}

/* Adds the addresses on a side of the service, and its next hop. */
static void add_side(struct pv_local_stack *stack, const struct pv_side_config *side)
{
	struct pv_neighbor *next_hop = stack->hops_end++;

	next_hop->address = side->next_hop;
	for (unsigned int i = 0; i < side->n_addresses; i++) {
		const struct pv_own_address *own =
			add_address(stack, side->addresses[i], side->port, side->vlan);

		if (own->subnet.address.len == side->next_hop.len)
			next_hop->own = own;
	}
}

const struct pv_neighbor *pv_local_stack_side_next_hop(const struct pv_local_stack *stack,
						       unsigned int side)
{
	return &stack->next_hops[side];
}

struct pv_local_stack *pv_local_stack_new(struct pv_io *io, const struct pv_port_config *config,
					  struct pv_underlay *underlay)
{
	const struct pv_lan_config *lan = &config->lan;
	const size_t n_sides = config->service.n_sides;
	const size_t room = lan->n_addresses + 2 * n_sides + config->n_links;
	struct pv_local_stack *stack = calloc(1, sizeof(*stack));

	if (stack == NULL)
		return NULL;
	stack->io = io;
	stack->config = config;
	stack->addresses = calloc(room, sizeof(*stack->addresses));
	stack->timers = calloc(room, sizeof(*stack->timers));
	stack->next_hops = stack->hops_end =
		calloc(n_sides + config->n_links, sizeof(*stack->next_hops));
	stack->lan = lan->n_addresses != 0 ? pv_region_new(sizeof(*stack->lan)) : NULL;
	if (stack->addresses == NULL || stack->timers == NULL || stack->next_hops == NULL ||
	    (lan->n_addresses != 0 && stack->lan == NULL)) {
		pv_local_stack_free(stack);
		return NULL;
	}
	pv_random(stack->seed, sizeof(stack->seed));
	if (stack->lan != NULL)
		pv_random(stack->lan->seed, sizeof(stack->lan->seed));
	for (unsigned int i = 0; i < lan->n_addresses; i++)
		add_address(stack, lan->addresses[i], lan->next_hop.port, lan->vlan);
	for (size_t i = 0; i < n_sides; i++)
		add_side(stack, &config->service.sides[i]);
	for (size_t i = 0; i < config->n_links; i++)
		add_link(stack, &config->links[i],
			 pv_underlay_link(underlay, config->links[i].form.interface));
	return stack;
}

void pv_local_stack_free(struct pv_local_stack *stack)
{
	if (stack == NULL)
		return;
	for (size_t i = 0; i < stack->n_waiting; i++)
		rte_pktmbuf_free(stack->waiting[i].frame);
	pv_region_free(stack->lan, sizeof(*stack->lan));
	free(stack->next_hops);
	free(stack->timers);
	free(stack->addresses);
	free(stack);
}

/* Returns the address in @stack that equals @own from another stack, or NULL. */
static const struct pv_own_address *find_same(const struct pv_local_stack *stack,
					      const struct pv_own_address *own)
{
	return own != NULL ? find_own(stack, own->port, own->vlan, &own->subnet.address) : NULL;
}

static void inherit_next_hops(struct pv_local_stack *stack, const struct pv_local_stack *former)
{
	for (struct pv_neighbor *next = stack->next_hops; next < stack->hops_end; next++) {
		const struct pv_own_address *own = next->own;

		for (struct pv_neighbor *old = former->next_hops; old < former->hops_end; old++)
			if (is_on(old->own, own->port, own->vlan) &&
			    pv_address_equal(&old->address, &next->address))
				*next = *old;
		next->own = own;
	}
}

/* Takes over the LAN's neighbor cache, without the entries whose own address is gone. */
static void inherit_lan(struct pv_local_stack *stack, struct pv_local_stack *former)
{
	PV_SWAP(stack->lan, former->lan);
	for (size_t set = 0; set < PV_LAN_NEIGHBOR_SETS; set++) {
		for (size_t way = 0; way < PV_LAN_NEIGHBOR_WAYS; way++) {
			struct pv_neighbor *neighbor = &stack->lan->sets[set][way];

			neighbor->own = find_same(stack, neighbor->own);
			if (neighbor->own == NULL)
				*neighbor = (struct pv_neighbor){ 0 };
		}
	}
}

void pv_local_stack_inherit(struct pv_local_stack *stack, struct pv_local_stack *former)
{
	bool new_addresses = false;

	inherit_next_hops(stack, former);
	if (stack->lan != NULL && former->lan != NULL)
		inherit_lan(stack, former);
	for (size_t i = 0; i < former->n_waiting; i++) {
		struct waiting waiting = former->waiting[i];

		waiting.own = find_same(stack, waiting.own);
		if (waiting.own != NULL) {
			stack->waiting[stack->n_waiting++] = waiting;
			continue;
		}
		rte_pktmbuf_free(waiting.frame);
		pv_count_unsent(waiting.unsent);
		stack->io->counters.verdict[PV_DROP_NO_NEIGHBOR]++;
	}
	former->n_waiting = 0;
	for (size_t i = 0; i < stack->n_addresses; i++) {
		const struct pv_own_address *same = find_same(former, &stack->addresses[i]);

		if (same != NULL)
			stack->timers[i] = former->timers[same - former->addresses];
		new_addresses |= same == NULL || memcmp(&same->mac, &stack->addresses[i].mac,
							sizeof(same->mac)) != 0;
	}
	stack->announced = new_addresses ? 0 : former->announced;
	stack->lan_is_down = former->lan_is_down;
	stack->send_limit = former->send_limit;
}

/* Returns whether the rate limit allows another request. If not, counts it as unsent. */
static bool may_send(struct pv_local_stack *stack)
{
	const bool may = pv_rate_limit_take(&stack->send_limit, SEND_RATE, stack->io->now_ns);

	stack->io->counters.host_unsent += !may;
	return may;
}

void pv_local_stack_solicit(struct pv_local_stack *stack, const struct pv_neighbor *neighbor)
{
	uint8_t frame[PV_DISCOVERY_MAX_LEN];

	pv_io_send_local(stack->io, neighbor->own->port, frame,
			 pv_discovery_ask(frame, neighbor->own, &neighbor->address));
}

const struct pv_own_address *pv_local_stack_lan_address(const struct pv_local_stack *stack,
							const struct pv_address *other)
{
	const struct pv_own_address *found = NULL;
	int best = 0;

	for (size_t i = 0; i < stack->config->lan.n_addresses; i++) {
		const struct pv_subnet *subnet = &stack->addresses[i].subnet;
		const int fit = (subnet->address.len == other->len) + pv_subnet_has(subnet, other) +
				pv_address_equal(&subnet->address, other);

		found = fit > best ? &stack->addresses[i] : found;
		best = PV_MAX(best, fit);
	}
	return found;
}

struct pv_neighbor *pv_local_stack_lan_next_hop(struct pv_local_stack *stack,
						const struct pv_own_address *own,
						const struct pv_address *destination)
{
	struct pv_neighbor *neighbor;

	if (own == NULL || !pv_address_is_unicast(destination) ||
	    pv_subnet_is_broadcast(&own->subnet, destination))
		return NULL;
	if (!pv_subnet_has(&own->subnet, destination)) {
		destination = &stack->config->lan.next_hop.routers[destination->len == PV_IPV6_LEN];
		own = pv_local_stack_lan_address(stack, destination);
	}
	if (own == NULL)
		return NULL;
	neighbor = pv_lan_neighbor(stack->lan, destination, own, stack->io->now_ns);
	/* A scan that uses up the limit must not make the gateway forget known hosts. */
	if (pv_neighbor_should_solicit(neighbor, stack->io->now_ns) &&
	    (neighbor->known || may_send(stack)))
		pv_local_stack_solicit(stack, neighbor);
	return neighbor;
}

static bool waits_for(const struct waiting *waiting, const struct pv_neighbor *neighbor)
{
	return waiting->own == neighbor->own &&
	       pv_address_equal(&waiting->address, &neighbor->address);
}

enum pv_verdict pv_local_stack_wait(struct pv_local_stack *stack,
				    const struct pv_neighbor *neighbor,
				    const struct pv_packet *frame)
{
	size_t ahead = 0;

	if (pv_port_is_down(stack->io->ports[neighbor->own->port]))
		return PV_DROP_LINK_DOWN;
	for (size_t i = 0; i < stack->n_waiting; i++)
		ahead += waits_for(&stack->waiting[i], neighbor);
	if (ahead == WAITING_EACH || stack->n_waiting == PV_LOCAL_STACK_MAX_WAITING)
		return PV_DROP_NO_NEIGHBOR;
	stack->waiting[stack->n_waiting++] =
		(struct waiting){ pv_frame_finish(frame), neighbor->own, neighbor->address,
				  stack->io->now_ns, pv_io_unsent(stack->io, frame) };
	return PV_TAKEN;
}

/* Updates @neighbor from @message, and transmits the frames that wait for it. */
static void learn(struct pv_local_stack *stack, struct pv_neighbor *neighbor,
		  const struct pv_discovery *message)
{
	const int port = neighbor->own->port;
	const bool to_lan = port == stack->config->lan.next_hop.port;
	uint64_t *count = stack->io->counters.verdict;
	size_t kept = 0;

	pv_neighbor_learn(neighbor, message, stack->io->now_ns);
	for (size_t i = 0; i < stack->n_waiting; i++) {
		struct rte_mbuf *frame = stack->waiting[i].frame;

		if (!waits_for(&stack->waiting[i], neighbor)) {
			stack->waiting[kept++] = stack->waiting[i];
			continue;
		}
		rte_pktmbuf_mtod(frame, struct pv_ether *)->to = neighbor->mac;
		if (pv_io_transmit(stack->io, port, frame)) {
			count[to_lan ? PV_DELIVER : PV_FORWARD]++;
			continue;
		}
		count[pv_port_refusal(stack->io->ports[port])]++;
		pv_count_unsent(stack->waiting[i].unsent);
	}
	stack->n_waiting = kept;
}

/*
 * Applies worker 0's report that @next is silent and has been asked again. The reply to that
 * request can reach this worker before the report, so the worker keeps a MAC address that is new.
 */
static void note_silence(struct pv_neighbor *next, uint64_t now_ns)
{
	next->solicited_ns = now_ns;
	if (now_ns - next->confirmed_ns >= PV_NEIGHBOR_RETRY_NS)
		next->known = false;
}

/* As in RFC 826, any message refreshes an entry, but only a request for this node adds one. */
void pv_local_stack_learn(struct pv_local_stack *stack, const struct pv_neighbor_update *update)
{
	const struct pv_discovery *message = &update->message;
	const struct pv_address *speaker = &message->speaker;
	const int port = update->port;
	const uint16_t vlan = update->vlan;
	const struct pv_own_address *target = find_own(stack, port, vlan, &message->wanted);

	for (struct pv_neighbor *next = stack->next_hops; next < stack->hops_end; next++) {
		if (!is_on(next->own, port, vlan) || !pv_address_equal(&next->address, speaker))
			continue;
		if (update->silent)
			note_silence(next, stack->io->now_ns);
		else
			learn(stack, next, message);
	}
	if (stack->lan != NULL && is_on(stack->addresses, port, vlan) && speaker->len != 0) {
		const bool add = target != NULL && pv_subnet_has(&target->subnet, speaker);
		struct pv_neighbor *neighbor = pv_lan_neighbor(
			stack->lan, speaker, add ? target : NULL, stack->io->now_ns);

		if (neighbor != NULL)
			learn(stack, neighbor, message);
	}
}

/* Replies to a request for this node, learns from any message, and tells the other workers. */
static void handle_discovery(struct pv_local_stack *stack, const struct pv_neighbor_update *update)
{
	const struct pv_discovery *message = &update->message;
	const struct pv_own_address *target =
		find_own(stack, update->port, update->vlan, &message->wanted);
	uint8_t frame[PV_DISCOVERY_MAX_LEN];

	/* A replica of this node that announces the same address gets no reply. */
	if (target != NULL && !pv_address_equal(&message->wanted, &message->speaker))
		pv_io_send_local(stack->io, update->port, frame,
				 pv_discovery_answer(frame, target, message));
	pv_local_stack_learn(stack, update);
	stack->io->share(stack->io, update);
}

/*
 * Replies to a ping for this node. Returns whether the frame is such a ping, or other IP for an
 * address of the node on a port that has no links.
 */
static bool take_ip(struct pv_local_stack *stack, int port, struct pv_packet *frame,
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
	own = find_own(stack, port, framing->vlan, &destination);
	if (own == NULL)
		return false;
	if (pv_icmp_echo(bytes, ip)) {
		ether->to = ether->from;
		ether->from = own->mac;
		pv_io_send_local(stack->io, port, ether, framing->len + ip->len);
		return true;
	}
	/* On a link, any other packet is left to be dropped, so that its reason is counted. */
	return port == stack->config->lan.next_hop.port ||
	       pv_service_has_port(&stack->config->service, port);
}

/* Returns whether a frame is an MLD query for one of this node's groups, which is then answered. */
static bool take_query(struct pv_local_stack *stack, int port, const struct pv_packet *frame,
		       const struct pv_headers *headers)
{
	struct pv_mld_query query;
	bool matches = false;

	if (!pv_mac_is_group(&((const struct pv_ether *)frame->data)->to) ||
	    !pv_mld_read(frame, headers, &query))
		return false;
	for (size_t i = 0; i < stack->n_addresses; i++) {
		if (!is_on(&stack->addresses[i], port, headers->framing.vlan) ||
		    !pv_mld_concerns(&query, &stack->addresses[i]))
			continue;
		pv_announce_answer_query(&stack->timers[i], &query,
					 pv_mix(stack->io->now_ns + i, stack->seed) >> 32);
		matches = true;
	}
	return matches;
}

bool pv_local_stack_take(struct pv_local_stack *stack, int port, struct pv_packet *frame,
			 const struct pv_headers *headers)
{
	const bool other_ip =
		headers->ip_verdict == PV_FORWARD && headers->ip.protocol != IPPROTO_ICMPV6;
	const uint16_t vlan = headers->framing.vlan;
	struct pv_discovery message;

	if (!other_ip && pv_discovery_read(frame, &headers->framing, &message))
		handle_discovery(stack, &(struct pv_neighbor_update){ message, vlan, port, false });
	else if (!take_query(stack, port, frame, headers) && !take_ip(stack, port, frame, headers))
		return false;
	stack->io->counters.host_received++;
	rte_pktmbuf_free(frame->buffer);
	return true;
}

/*
 * Announces the addresses of a port that has come up, and resolves its next hops anew, since the
 * machine at either end of the cable may have changed.
 */
static void announce_port(struct pv_local_stack *stack, int port)
{
	for (size_t i = 0; i < stack->n_addresses; i++)
		if (stack->addresses[i].port == port)
			pv_announce(stack->io, &stack->addresses[i], &stack->timers[i]);
	for (struct pv_neighbor *next = stack->next_hops; next < stack->hops_end; next++)
		if (next->own->port == port)
			next->confirmed_ns = next->solicited_ns = 0;
}

/*
 * For worker 0: announces the ports that have come up, and sends the requests that are due for the
 * links' next hops. The other workers are told of each next hop that does not reply.
 */
static void refresh_next_hops(struct pv_local_stack *stack)
{
	for (unsigned int port = 0; port < stack->config->n_ports; port++) {
		const uint32_t bit = UINT32_C(1) << port;
		const bool up = !pv_port_is_down(stack->io->ports[port]);

		if (up && !(stack->announced & bit))
			announce_port(stack, (int)port);
		stack->announced = up ? stack->announced | bit : stack->announced & ~bit;
	}
	for (struct pv_neighbor *next = stack->next_hops; next < stack->hops_end; next++) {
		const struct pv_neighbor_update silence = {
			{ .speaker = next->address }, next->own->vlan, next->own->port, true
		};

		if (!(stack->announced >> next->own->port & 1) ||
		    !pv_neighbor_should_solicit(next, stack->io->now_ns))
			continue;
		pv_local_stack_solicit(stack, next);
		if (!next->known)
			stack->io->share(stack->io, &silence);
	}
}

/*
 * For the other workers: asks for each unknown next hop that worker 0 has stopped asking for.
 * Worker 0 then has a reply that this one has missed.
 */
static void ask_for_missed_next_hops(struct pv_local_stack *stack)
{
	const uint64_t now_ns = stack->io->now_ns;

	for (struct pv_neighbor *next = stack->next_hops; next < stack->hops_end; next++) {
		if (next->known || next->solicited_ns == 0 ||
		    pv_port_is_down(stack->io->ports[next->own->port])) {
			next->solicited_ns = now_ns;
		} else if (now_ns - next->solicited_ns >= MISSED_NS) {
			next->solicited_ns = now_ns;
			pv_local_stack_solicit(stack, next);
		}
	}
}

/* Once the LAN's port is up again, has each known host asked for its address at its next packet. */
static void expire_lan_neighbors(struct pv_local_stack *stack)
{
	const bool was_down = stack->lan_is_down;

	stack->lan_is_down = pv_port_is_down(stack->io->ports[stack->config->lan.next_hop.port]);
	for (size_t set = 0; was_down && !stack->lan_is_down && set < PV_LAN_NEIGHBOR_SETS; set++) {
		for (size_t way = 0; way < PV_LAN_NEIGHBOR_WAYS; way++) {
			struct pv_neighbor *neighbor = &stack->lan->sets[set][way];

			if (neighbor->known)
				neighbor->confirmed_ns = neighbor->solicited_ns = 0;
		}
	}
}

/* Drops expired frames, or @all. Returns how many for the LAN it has left in @undelivered. */
static size_t drop_old_frames(struct pv_local_stack *stack, bool all, struct rte_mbuf **undelivered)
{
	size_t count = 0, n_undelivered = 0;

	for (; count < stack->n_waiting; count++) {
		const struct waiting *waiting = &stack->waiting[count];

		if (!all && stack->io->now_ns - waiting->since_ns < WAIT_NS)
			break;
		pv_count_unsent(waiting->unsent);
		if (!all && waiting->own->port == stack->config->lan.next_hop.port)
			undelivered[n_undelivered++] = waiting->frame;
		else
			rte_pktmbuf_free(waiting->frame);
	}
	stack->io->counters.verdict[PV_DROP_NO_NEIGHBOR] += count;
	stack->n_waiting -= count;
	memmove(stack->waiting, stack->waiting + count, stack->n_waiting * sizeof(*stack->waiting));
	return n_undelivered;
}

size_t pv_local_stack_poll(struct pv_local_stack *stack, bool flush,
			   struct rte_mbuf *undelivered[PV_LOCAL_STACK_MAX_WAITING])
{
	size_t n;

	if (!flush && stack->io->now_ns - stack->ticked_ns < PV_LOCAL_TICK_NS)
		return 0;
	stack->ticked_ns = stack->io->now_ns;
	n = drop_old_frames(stack, flush, undelivered);
	for (size_t i = 0; i < stack->n_addresses; i++)
		pv_announce_tick(stack->io, &stack->addresses[i], &stack->timers[i]);
	if (stack->io->worker == 0)
		refresh_next_hops(stack);
	else
		ask_for_missed_next_hops(stack);
	if (stack->lan != NULL)
		expire_lan_neighbors(stack);
	/* No further packet may come for a host, so the waiting frames trigger the retries. */
	for (size_t i = 0; i < stack->n_waiting; i++)
		if (stack->waiting[i].own->port == stack->config->lan.next_hop.port)
			pv_local_stack_lan_next_hop(stack, stack->waiting[i].own,
						    &stack->waiting[i].address);
	return n;
}
