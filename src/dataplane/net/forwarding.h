/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The rules that a live gateway shares with any IP router: which packets must not be forwarded, and
 * how the TTL falls. They apply to packets from the LAN and to packets for the LAN alike.
 */
#pragma once

#include <netinet/icmp6.h>

#include "config/port_config.h"
#include "dataplane/net/inet.h"

/* Returns whether the address of @len @bytes is in 169.254.0.0/16 or fe80::/10. */
PV_INLINE bool pv_is_link_local(const uint8_t *bytes, size_t len)
{
	return len == PV_IPV4_LEN ? bytes[0] == 169 && bytes[1] == 254
				  : bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80;
}

/*
 * Returns whether a router may forward packets from and to the address of @len @bytes. It may not
 * if that is link-local, multicast, broadcast, loopback or unspecified (RFC 1812, §5.3.7; RFC 3927,
 * §7; RFC 4291, §2.5). In IPv6, ::/64 holds the unspecified, loopback and IPv4-mapped addresses.
 * The rest of 0.0.0.0/8 and 240.0.0.0/4 passes, since Linux routes it and some networks use it.
 */
PV_INLINE bool pv_is_routable(const uint8_t *bytes, size_t len)
{
	if (pv_is_link_local(bytes, len))
		return false;
	if (len == PV_IPV6_LEN)
		return bytes[0] != 0xff && pv_load(bytes, 8) != 0;
	return bytes[0] != 127 && bytes[0] >> 4 != 0xe && pv_load(bytes, 4) != 0 &&
	       pv_load(bytes, 4) != UINT32_MAX;
}

/* Returns whether the address of @len @bytes is the broadcast address of a subnet of @lan. */
PV_INLINE bool pv_is_lan_broadcast(const struct pv_lan_config *lan, const uint8_t *bytes,
				   size_t len)
{
	struct pv_address address;

	/* Every broadcast address ends in two ones. */
	if (len != PV_IPV4_LEN || (bytes[PV_IPV4_LEN - 1] & 3) != 3)
		return false;
	address = pv_address_of(bytes, PV_IPV4_LEN);
	for (unsigned int i = 0; i < lan->n_addresses; i++)
		if (pv_subnet_is_broadcast(&lan->addresses[i], &address))
			return true;
	return false;
}

/*
 * Returns whether @packet is an ICMPv6 message that has a meaning only on its own link: neighbor
 * discovery with its inverse and secure forms, MLD, or multicast router discovery (RFC 4890,
 * §4.3.3).
 */
PV_INLINE bool pv_is_link_message(struct pv_span packet, const struct pv_ip *ip)
{
	struct pv_upper upper;
	uint8_t type;

	if (ip->address_len != PV_IPV6_LEN || ip->protocol == IPPROTO_TCP ||
	    ip->protocol == IPPROTO_UDP)
		return false;
	upper = pv_ip_upper(packet, ip);
	if (upper.protocol != IPPROTO_ICMPV6 || upper.at >= PV_MIN(packet.len, ip->len))
		return false;
	type = packet.data[upper.at];
	return (type >= MLD_LISTENER_QUERY && type <= ND_REDIRECT) ||
	       (type >= 141 && type <= 143) || type == 148 || type == 149 ||
	       (type >= 151 && type <= 153);
}

/*
 * Returns PV_FORWARD if a router on @lan may forward @packet, or else the drop. A port may have cut
 * the packet short. The TTL is not looked at. Only a gateway that counts as an IP hop checks
 * IPv4's header checksum (RFC 1812, §5.2.2).
 */
PV_INLINE PV_MUST_CHECK enum pv_verdict
pv_forwarding_check(const struct pv_lan_config *lan, struct pv_span packet, const struct pv_ip *ip)
{
	if (ip->header_len > packet.len)
		return PV_DROP_TRUNCATED;
	if (lan->decrement_ttl && !pv_ip_header_is_intact(packet.data, ip))
		return PV_DROP_BAD_IP;
	if (!pv_is_routable(ip->source, ip->address_len) ||
	    !pv_is_routable(ip->source + ip->address_len, ip->address_len) ||
	    pv_is_lan_broadcast(lan, ip->source, ip->address_len) || pv_is_link_message(packet, ip))
		return PV_DROP_NOT_ROUTABLE;
	return PV_FORWARD;
}

/* Returns whether the TTL or hop limit of the packet at @bytes allows no further hop. */
PV_INLINE bool pv_ttl_is_spent(const uint8_t *bytes, const struct pv_ip *ip)
{
	return bytes[ip->address_len == PV_IPV6_LEN ? offsetof(struct pv_ipv6, ttl)
						    : offsetof(struct pv_ipv4, ttl)] <= 1;
}

/* Lowers a TTL or hop limit that is not spent, and updates IPv4's checksum (RFC 1624). */
PV_INLINE void pv_ttl_decrement(uint8_t *bytes, const struct pv_ip *ip)
{
	struct pv_ipv4 *ipv4 = (struct pv_ipv4 *)bytes;
	uint32_t checksum;

	if (ip->address_len == PV_IPV6_LEN) {
		((struct pv_ipv6 *)bytes)->ttl--;
		return;
	}
	ipv4->ttl--;
	checksum = pv_get16((const pv_be16 *)ipv4->checksum) + 0x100U;
	pv_put16((pv_be16 *)ipv4->checksum, (uint16_t)(checksum + (checksum >= UINT16_MAX)));
}
