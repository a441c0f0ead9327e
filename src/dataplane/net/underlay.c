/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds the links' header templates, and wraps and unwraps all forms of link off the fast path. */
#include <stdlib.h>

#include "dataplane/net/underlay.h"

static uint8_t ip_protocol_of(const struct pv_link_form *form)
{
	return form->encapsulation == PV_IN_UDP ? IPPROTO_UDP : PV_IP_PROTOCOL;
}

/* Writes the link's outer headers into its template, and returns their length. */
static size_t write_template(struct pv_link *link, const struct pv_link_config *config,
			     const struct pv_port *port)
{
	const struct pv_link_form *form = &config->form;
	struct pv_mac to =
		config->next_hop.fixed ? config->next_hop.mac : pv_mac_of_id(config->peer_id);
	uint8_t *ip = link->template + pv_framing_len(form->vlan), *end;

	if (form->encapsulation == PV_IN_ETHERNET) {
		if (!config->next_hop.fixed)
			memcpy(&to, form->peer_address.bytes, sizeof(to));
		return pv_framing_write(link->template, &to,
					(const struct pv_mac *)form->address.bytes, form->vlan,
					PV_ETHER_TYPE);
	}
	pv_framing_write(link->template, &to, &port->mac, form->vlan,
			 pv_ether_type_for(form->address.len));
	end = ip +
	      pv_ip_write(ip, &form->address, &form->peer_address, ip_protocol_of(form), PV_TTL, 0);
	if (form->address.len == PV_IPV4_LEN) {
		pv_put16(&((struct pv_ipv4 *)ip)->len, 0);
		pv_store(((struct pv_ipv4 *)ip)->checksum, 0, 2);
		link->ip_sum = pv_checksum_fold(pv_checksum_sum(ip, sizeof(struct pv_ipv4)));
	}
	if (form->encapsulation == PV_IN_UDP) {
		pv_put16(&((struct pv_udp *)end)->source, form->udp_port);
		pv_put16(&((struct pv_udp *)end)->destination, form->udp_port);
		end += sizeof(struct pv_udp);
	}
	return (size_t)(end - link->template);
}

/* Returns the bits of a packet's traffic class that a link takes over. */
static uint8_t copied_class(const struct pv_link_form *form, bool ignores_ecn)
{
	if (form->encapsulation == PV_IN_ETHERNET)
		return 0;
	/* A neighbor that would throw marks away gets RFC 6040's compatibility mode. */
	return (form->has_dscp ? 0 : PV_DSCP_MASK) | (ignores_ecn ? 0 : PV_ECN_MASK);
}

void pv_link_init(struct pv_link *link, const struct pv_link_config *config,
		  const struct pv_port *port)
{
	const struct pv_link_form *form = &config->form;
	const size_t len = form->address.len;

	*link = (struct pv_link){
		.is_default = form->encapsulation == PV_IN_UDP && len == PV_IPV4_LEN &&
			      form->vlan == 0 && !pv_link_has_roaming_end(form) && !config->revoked,
		.revoked = config->revoked,
		.port_sums = port->sums_udp && pv_link_needs_udp_checksums(form),
		.copied_class = copied_class(form, false),
		.fixed_class = (uint8_t)(form->dscp << PV_ECN_BITS),
		.room = pv_link_room(form),
		.port = config->next_hop.port,
		.form = *form,
		.peer_id = config->peer_id,
		.side = config->side,
		.learns_mac = form->peer_roams && !config->next_hop.fixed &&
			      config->next_hop.routers[len == PV_IPV6_LEN].len == 0,
	};
	link->template_len = (uint8_t)write_template(link, config, port);
	/* An Ethernet header has the destination first, and an IP header the source. */
	memcpy(link->arriving + (len == PV_MAC_LEN ? 0 : len), form->address.bytes, len);
	memcpy(link->arriving + (len == PV_MAC_LEN ? len : 0), form->peer_address.bytes, len);
}

/* Orders @link against a frame's two @addresses of @len bytes each: by length, then by bytes. */
static int compare(const struct pv_link *link, const uint8_t *addresses, size_t len)
{
	return link->form.address.len != len ? link->form.address.len - (int)len
					     : memcmp(link->arriving, addresses, 2 * len);
}

static int by_arriving(const void *first, const void *second)
{
	const struct pv_link *b = second;

	return compare(first, b->arriving, b->form.address.len);
}

int pv_underlay_init(struct pv_underlay *underlay, const struct pv_port_config *config,
		     struct pv_port *const *ports)
{
	*underlay = (struct pv_underlay){ .n_links = config->n_links, .n_interfaces = 1 };
	underlay->links = calloc(config->n_links, sizeof(*underlay->links));
	for (size_t i = 0; i < config->n_links; i++)
		underlay->n_interfaces =
			PV_MAX(underlay->n_interfaces, config->links[i].form.interface + 1U);
	underlay->by_interface = calloc(underlay->n_interfaces, sizeof(struct pv_link *));
	if (underlay->links == NULL || underlay->by_interface == NULL)
		return -ENOMEM;

	for (size_t i = 0; i < config->n_links; i++)
		pv_link_init(&underlay->links[i], &config->links[i],
			     ports[config->links[i].next_hop.port]);
	qsort(underlay->links, underlay->n_links, sizeof(*underlay->links), by_arriving);
	for (size_t i = 0; i < config->n_links; i++) {
		underlay->by_interface[underlay->links[i].form.interface] = &underlay->links[i];
		underlay->has_roaming_ends |= pv_link_has_roaming_end(&underlay->links[i].form);
	}
	underlay->recent = underlay->links;
	return 0;
}

void pv_underlay_clear(struct pv_underlay *underlay)
{
	free(underlay->links);
	free(underlay->by_interface);
	*underlay = (struct pv_underlay){ 0 };
}

void pv_link_aim(struct pv_link *link, const struct pv_endpoint *endpoint)
{
	const size_t len = link->form.address.len;
	struct pv_udp *udp = (struct pv_udp *)(link->template + link->template_len) - 1;

	link->peer = *endpoint;
	link->lacks_endpoint = endpoint->address.len != len;
	/* In both versions of IP, the destination is the header's last field. */
	memcpy((uint8_t *)udp - len, endpoint->address.bytes, len);
	pv_put16(&udp->destination, endpoint->port);
	if (link->learns_mac)
		link->outer.ether.to = endpoint->mac;
}

static struct pv_link **bucket_of(struct pv_underlay *underlay, const struct pv_endpoint *endpoint)
{
	const uint64_t sum = pv_checksum_sum(endpoint->address.bytes, PV_IPV6_LEN) + endpoint->port;

	return &underlay->roaming[pv_checksum_fold(sum) % (PV_ROAMING_BUCKETS - 1)];
}

void pv_underlay_follow(struct pv_underlay *underlay, const struct pv_link_facts *facts)
{
	static const struct pv_link_facts none;

	underlay->is_live = true;
	memset(underlay->roaming, 0, sizeof(underlay->roaming));
	for (struct pv_link *link = underlay->links; link < underlay->links + underlay->n_links;
	     link++) {
		const struct pv_link_facts *own = &facts[link->form.interface];

		own = own->peer_id == link->peer_id ? own : &none;
		link->copied_class = copied_class(&link->form, own->ignores_ecn);
		if (!link->form.peer_roams)
			continue;
		pv_link_aim(link, &own->endpoint);
		if (!link->lacks_endpoint) {
			link->next_roaming = *bucket_of(underlay, &link->peer);
			*bucket_of(underlay, &link->peer) = link;
		}
	}
}

/* Returns the endpoint with an @address of @len bytes and a UDP @port. */
static struct pv_endpoint endpoint_of(const uint8_t *address, size_t len, const pv_be16 *port)
{
	return (struct pv_endpoint){ .address = pv_address_of(address, len),
				     .port = pv_get16(port) };
}

struct pv_endpoint pv_link_origin(const struct pv_link *link, const struct pv_packet *frame)
{
	struct pv_endpoint origin = { 0 };
	struct pv_headers headers;

	if (!link->form.peer_roams || !pv_headers_read(frame, &headers))
		return origin;
	origin = endpoint_of(headers.ip.source, headers.ip.address_len,
			     (const pv_be16 *)(headers.ip.source + 2 * headers.ip.address_len));
	if (link->learns_mac)
		origin.mac = ((const struct pv_ether *)frame->data)->from;
	return origin;
}

/* What a UDP datagram shows of its link, whichever way it goes. */
struct udp_ends {
	int port;
	uint16_t vlan;
	struct pv_endpoint own;
	struct pv_endpoint peer;
};

/* Returns whether @link could have the datagram, whatever the peer's address and port. */
static bool ends_here(const struct pv_link *link, const struct udp_ends *seen)
{
	return link->port == seen->port && link->form.vlan == seen->vlan &&
	       link->form.udp_port == seen->own.port &&
	       pv_address_equal(&link->form.address, &seen->own.address);
}

/* Returns the link whose roaming peer is known to be where the datagram shows, or NULL. */
static struct pv_link *find_roaming(struct pv_underlay *underlay, const struct udp_ends *seen)
{
	struct pv_link *link = *bucket_of(underlay, &seen->peer);

	while (link != NULL &&
	       !(pv_endpoint_is_at(&link->peer, &seen->peer) && ends_here(link, seen)))
		link = link->next_roaming;
	return link;
}

/* Returns the link whose roaming peer @hello claims to be from, or NULL. */
static const struct pv_link *find_sender_of(const struct pv_underlay *underlay,
					    const struct udp_ends *seen,
					    const struct pv_hello *hello)
{
	for (const struct pv_link *link = underlay->links;
	     link < underlay->links + underlay->n_links; link++)
		if (link->peer_id == pv_get32(&hello->piece.sender))
			return link->form.peer_roams && ends_here(link, seen) ? link : NULL;
	return NULL;
}

/* For capture mode: returns the first link that fits if its roaming end may be anywhere. */
static const struct pv_link *find_any_roaming(const struct pv_underlay *underlay,
					      const struct udp_ends *seen)
{
	for (const struct pv_link *link = underlay->links;
	     link < underlay->links + underlay->n_links; link++)
		if ((link->form.peer_roams && ends_here(link, seen)) ||
		    (link->form.roams && link->form.vlan == seen->vlan &&
		     pv_address_equal(&link->form.peer_address, &seen->peer.address)))
			return link;
	return NULL;
}

/* Returns the link on @port and @vlan that a frame with these two @addresses is from, or NULL. */
static const struct pv_link *find_link(struct pv_underlay *underlay, int port, uint16_t vlan,
				       const uint8_t *addresses, size_t len)
{
	struct pv_link *link = underlay->recent;

	if (compare(link, addresses, len) != 0) {
		struct pv_link wanted = { .form.address.len = (uint8_t)len };

		memcpy(wanted.arriving, addresses, 2 * len);
		link = bsearch(&wanted, underlay->links, underlay->n_links, sizeof(wanted),
			       by_arriving);
	}
	if (link == NULL || link->port != port || link->form.vlan != vlan || link->form.peer_roams)
		return NULL;
	return underlay->recent = link;
}

/* Returns the link that the IP packet in @bytes is from, or NULL. */
static const struct pv_link *find_ip_link(struct pv_underlay *underlay, int port, uint16_t vlan,
					  struct pv_span bytes, const struct pv_ip *ip)
{
	const struct pv_udp *udp = (const struct pv_udp *)(bytes.data + ip->header_len);
	const size_t len = ip->address_len, payload_at = ip->header_len + sizeof(*udp);
	const struct pv_link *link = NULL;
	const struct pv_hello *hello;
	struct udp_ends seen;

	if (!underlay->has_roaming_ends || ip->protocol != IPPROTO_UDP || bytes.len < payload_at)
		return find_link(underlay, port, vlan, ip->source, len);
	seen = (struct udp_ends){ port, vlan, endpoint_of(ip->source + len, len, &udp->destination),
				  endpoint_of(ip->source, len, &udp->source) };
	hello = pv_hello_in((struct pv_span){ bytes.data + payload_at, bytes.len - payload_at });
	/* Only a hello may come from a new address. The link watch decides if the link moves. */
	if (hello != NULL && pv_address_is_unicast(&seen.peer.address))
		link = find_sender_of(underlay, &seen, hello);
	if (link == NULL)
		link = find_roaming(underlay, &seen);
	if (link == NULL)
		link = find_link(underlay, port, vlan, ip->source, len);
	return link != NULL || underlay->is_live ? link : find_any_roaming(underlay, &seen);
}

struct pv_link *pv_underlay_sender(struct pv_underlay *underlay, int port, uint16_t vlan,
				   const struct pv_ip *ip, const struct pv_udp *udp)
{
	const size_t len = ip->address_len;
	const struct udp_ends seen = { port, vlan, endpoint_of(ip->source, len, &udp->source),
				       endpoint_of(ip->source + len, len, &udp->destination) };
	struct pv_link *roaming =
		ip->protocol == IPPROTO_UDP ? find_roaming(underlay, &seen) : NULL;
	uint8_t arriving[2 * PV_IPV6_LEN];
	const struct pv_link *link;

	if (roaming != NULL)
		return roaming;
	memcpy(arriving, ip->source + len, len);
	memcpy(arriving + len, ip->source, len);
	link = find_link(underlay, port, vlan, arriving, len);
	if (link == NULL || ip->protocol != ip_protocol_of(&link->form) ||
	    (ip->protocol == IPPROTO_UDP && seen.peer.port != link->form.udp_port))
		return NULL;
	return pv_underlay_link(underlay, link->form.interface);
}

/* Checks the protocol, the lengths and any UDP header of an IP packet from @link. */
static enum pv_verdict check_datagram(const struct pv_link *link, const uint8_t *bytes, size_t len,
				      const struct pv_ip *ip, bool summed)
{
	const struct pv_udp *udp = (const struct pv_udp *)(bytes + ip->header_len);
	const size_t udp_len = ip->len - ip->header_len;

	if (ip->protocol != ip_protocol_of(&link->form))
		return PV_DROP_NOT_PATHVAL;
	if (ip->len > len)
		return PV_DROP_TRUNCATED;
	if (ip->protocol != IPPROTO_UDP)
		return PV_FORWARD;
	if (udp_len < sizeof(*udp) || pv_get16(&udp->len) != udp_len)
		return PV_DROP_BAD_IP;
	if (pv_get16(&udp->destination) != link->form.udp_port)
		return PV_DROP_NOT_PATHVAL;
	/* A tunnel may leave the checksum out, over IPv6 too (RFC 6935). */
	if (!summed && pv_load(udp->checksum, 2) != 0 &&
	    !pv_checksum_is_right(
		    pv_checksum_pseudo(ip->source, ip->address_len, IPPROTO_UDP, udp_len) +
		    pv_checksum_sum(udp, udp_len)))
		return PV_DROP_BAD_CHECKSUM;
	return PV_FORWARD;
}

/*
 * Returns where the flow lies, counted from the IP header: in the UDP source port, or without UDP
 * in IPv4's id or IPv6's flow label.
 */
static size_t flow_offset(const struct pv_link *link)
{
	const size_t ip_at = pv_framing_len(link->form.vlan);

	if (link->form.encapsulation == PV_IN_UDP)
		return link->template_len - sizeof(struct pv_udp) - ip_at;
	return link->form.address.len == PV_IPV6_LEN ? offsetof(struct pv_ipv6, flow)
						     : offsetof(struct pv_ipv4, id);
}

static enum pv_verdict unwrap_ip(struct pv_underlay *underlay, int port, struct pv_packet *packet,
				 const struct pv_framing *framing, bool summed)
{
	const uint8_t *bytes = packet->data + framing->len;
	const size_t len = packet->len - framing->len;
	const struct pv_link *link;
	struct pv_ip ip;
	enum pv_verdict verdict = pv_ip_read(bytes, len, framing->type, &ip);

	if (verdict != PV_FORWARD)
		return verdict == PV_DROP_NOT_IP ? PV_DROP_NOT_PATHVAL : verdict;
	if ((ip.protocol != IPPROTO_UDP && ip.protocol != PV_IP_PROTOCOL) ||
	    (ip.fragment & PV_IPV4_FRAGMENT) != 0)
		return PV_DROP_NOT_PATHVAL;
	if (ip.address_len == PV_IPV4_LEN && ip.header_len != sizeof(struct pv_ipv4))
		return PV_DROP_NOT_PATHVAL;
	if (!pv_ip_header_is_intact(bytes, &ip))
		return PV_DROP_BAD_CHECKSUM;
	link = find_ip_link(underlay, port, framing->vlan, (struct pv_span){ bytes, len }, &ip);
	verdict =
		link != NULL ? check_datagram(link, bytes, len, &ip, summed) : PV_DROP_UNKNOWN_LINK;
	if (verdict != PV_FORWARD)
		return verdict;
	pv_link_count_received(&underlay->links[link - underlay->links], packet);
	packet->interface = link->form.interface;
	packet->flow = pv_link_has_roaming_end(&link->form)
			       ? 0
			       : pv_get16((const pv_be16 *)(bytes + flow_offset(link)));
	packet->reserved = pv_class_of(bytes);
	pv_packet_trim(packet, framing->len + ip.len);
	pv_packet_pull(packet, framing->len + link->form.mtu - link->room);
	return PV_FORWARD;
}

enum pv_verdict pv_underlay_unwrap_any(struct pv_underlay *underlay, int port,
				       struct pv_packet *packet, bool summed)
{
	struct pv_framing framing;
	const struct pv_link *link;

	if (!pv_framing_read(packet, &framing))
		return PV_DROP_TRUNCATED;
	if (framing.type != PV_ETHER_TYPE)
		return unwrap_ip(underlay, port, packet, &framing, summed);
	link = find_link(underlay, port, framing.vlan, packet->data, PV_MAC_LEN);
	if (link == NULL)
		return PV_DROP_UNKNOWN_LINK;
	pv_link_count_received(&underlay->links[link - underlay->links], packet);
	packet->interface = link->form.interface;
	packet->flow = packet->reserved = 0;
	pv_packet_pull(packet, framing.len);
	return PV_FORWARD;
}

/* Sets the whole checksum, or only the pseudo-header's sum if the port finishes it. */
static void set_udp_checksum(const struct pv_link *link, struct pv_ipv6 *ip, size_t len)
{
	const uint64_t pseudo = pv_checksum_pseudo(ip->source, PV_IPV6_LEN, IPPROTO_UDP, len);

	if (link->port_sums)
		pv_store(((struct pv_udp *)(ip + 1))->checksum, pv_checksum_fold(pseudo), 2);
	else
		pv_udp6_set_checksum(ip);
}

void pv_link_wrap_any(const struct pv_link *link, struct pv_packet *packet)
{
	const bool in_udp = link->form.encapsulation == PV_IN_UDP;
	const size_t len = packet->len + (in_udp ? sizeof(struct pv_udp) : 0);
	uint8_t *payload = packet->data, *frame = pv_packet_push(packet, link->template_len);
	uint8_t *ip = frame + pv_framing_len(link->form.vlan);

	memcpy(frame, link->template, link->template_len);
	if (link->form.encapsulation == PV_IN_ETHERNET)
		return;
	pv_class_write(ip, (uint8_t)packet->reserved);
	/* A NAT maps one pair of ports, so such a link cannot vary its source port. */
	if (!pv_link_has_roaming_end(&link->form))
		pv_put16((pv_be16 *)(ip + flow_offset(link)), PV_FLOW_PORT_BASE | packet->flow);
	if (in_udp)
		pv_put16(&((struct pv_udp *)payload - 1)->len, (uint16_t)len);
	if (link->form.address.len == PV_IPV4_LEN) {
		pv_put16(&((struct pv_ipv4 *)ip)->len, (uint16_t)(sizeof(struct pv_ipv4) + len));
		pv_ipv4_set_checksum((struct pv_ipv4 *)ip);
		return;
	}
	pv_put16(&((struct pv_ipv6 *)ip)->payload_len, (uint16_t)len);
	if (in_udp)
		set_udp_checksum(link, (struct pv_ipv6 *)ip, len);
}
