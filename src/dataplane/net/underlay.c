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
		pv_put16(&((struct pv_udp *)end)->destination, form->udp_port);
		end += sizeof(struct pv_udp);
	}
	return (size_t)(end - link->template);
}

void pv_link_init(struct pv_link *link, const struct pv_link_config *config,
		  const struct pv_port *port)
{
	const struct pv_link_form *form = &config->form;
	const size_t len = form->address.len;

	*link = (struct pv_link){
		.is_default =
			form->encapsulation == PV_IN_UDP && len == PV_IPV4_LEN && form->vlan == 0,
		.port_sums = port->sums_udp && pv_link_needs_udp_checksums(form),
		.fixed_class = (uint8_t)(form->dscp << PV_ECN_BITS),
		.room = pv_link_room(form),
		.port = config->next_hop.port,
		.form = *form,
	};
	if (form->encapsulation != PV_IN_ETHERNET)
		link->copied_class = form->has_dscp ? PV_ECN_MASK : PV_DSCP_MASK | PV_ECN_MASK;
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
	for (size_t i = 0; i < config->n_links; i++)
		underlay->by_interface[underlay->links[i].form.interface] = &underlay->links[i];
	underlay->recent = underlay->links;
	return 0;
}

void pv_underlay_clear(struct pv_underlay *underlay)
{
	free(underlay->links);
	free(underlay->by_interface);
	*underlay = (struct pv_underlay){ 0 };
}

/* Returns the link on @port and @vlan that a frame with these two @addresses is from, or NULL. */
static const struct pv_link *find_link(struct pv_underlay *underlay, int port, uint16_t vlan,
				       const uint8_t *addresses, size_t len)
{
	const struct pv_link *link = underlay->recent;

	if (compare(link, addresses, len) != 0) {
		struct pv_link wanted = { .form.address.len = (uint8_t)len };

		memcpy(wanted.arriving, addresses, 2 * len);
		link = bsearch(&wanted, underlay->links, underlay->n_links, sizeof(wanted),
			       by_arriving);
	}
	if (link == NULL || link->port != port || link->form.vlan != vlan)
		return NULL;
	return underlay->recent = link;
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
	link = find_link(underlay, port, framing->vlan, ip.source, ip.address_len);
	verdict =
		link != NULL ? check_datagram(link, bytes, len, &ip, summed) : PV_DROP_UNKNOWN_LINK;
	if (verdict != PV_FORWARD)
		return verdict;
	packet->interface = link->form.interface;
	packet->flow = pv_get16((const pv_be16 *)(bytes + flow_offset(link)));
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
