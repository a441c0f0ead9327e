/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds echo replies and ICMP errors, and decides which packets may cause an error. */
#include <netinet/icmp6.h>
#include <netinet/ip6.h>
#include <netinet/ip_icmp.h>

#include "dataplane/net/icmp.h"

#define MAX_IPV4_ERROR_LEN 576 /* RFC 1812, §4.3.2.3 */

static bool is_ipv6(const struct pv_ip *ip)
{
	return ip->address_len == PV_IPV6_LEN;
}

static bool is_icmp(const struct pv_ip *ip)
{
	return ip->protocol == (is_ipv6(ip) ? IPPROTO_ICMPV6 : IPPROTO_ICMP);
}

struct pv_icmp *pv_icmp_find(uint8_t *bytes, const struct pv_ip *ip)
{
	const size_t len = ip->len - ip->header_len;
	uint8_t *message = bytes + ip->header_len;
	uint64_t sum;

	if (!is_icmp(ip) || (ip->fragment & PV_IPV4_FRAGMENT) != 0 ||
	    len < sizeof(struct pv_icmp) || !pv_ip_header_is_intact(bytes, ip))
		return NULL;
	sum = is_ipv6(ip) ? pv_checksum_pseudo(ip->source, PV_IPV6_LEN, IPPROTO_ICMPV6, len) : 0;
	return pv_checksum_is_right(sum + pv_checksum_sum(message, len)) ? (struct pv_icmp *)message
									 : NULL;
}

size_t pv_icmp_finish(uint8_t *out, const struct pv_address *from, const struct pv_address *to,
		      uint8_t ttl, size_t len)
{
	const bool ipv6 = from->len == PV_IPV6_LEN;
	const size_t header_len =
		pv_ip_write(out, from, to, ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP, ttl, len);
	const uint8_t *addresses = out + offsetof(struct pv_ipv6, source);

	pv_checksum_set(((struct pv_icmp *)(out + header_len))->checksum, out + header_len, len,
			ipv6 ? pv_checksum_pseudo(addresses, PV_IPV6_LEN, IPPROTO_ICMPV6, len) : 0);
	return header_len + len;
}

bool pv_icmp_echo(uint8_t *bytes, const struct pv_ip *ip)
{
	const struct pv_address from = pv_ip_source(ip), to = pv_ip_destination(ip);
	struct pv_icmp *message = pv_icmp_find(bytes, ip);

	/* A request with IPv4 options is ignored, since the reply would have to process them. */
	if (message == NULL || message->type != (is_ipv6(ip) ? ICMP6_ECHO_REQUEST : ICMP_ECHO) ||
	    !pv_address_is_unicast(&from) ||
	    (!is_ipv6(ip) && ip->header_len != sizeof(struct pv_ipv4)))
		return false;
	message->type = is_ipv6(ip) ? ICMP6_ECHO_REPLY : ICMP_ECHOREPLY;
	pv_icmp_finish(bytes, &to, &from, PV_TTL, ip->len - ip->header_len);
	return true;
}

size_t pv_extension_len(uint8_t protocol, const uint8_t header[PV_EXTENSION_UNIT])
{
	const pv_be16 *fragment = (const pv_be16 *)(header + offsetof(struct ip6_frag, ip6f_offlg));

	switch (protocol) {
	case IPPROTO_HOPOPTS:
	case IPPROTO_ROUTING:
	case IPPROTO_DSTOPTS:
		return ((size_t)header[1] + 1) * PV_EXTENSION_UNIT;
	case IPPROTO_AH:
		return ((size_t)header[1] + 2) * 4;
	case IPPROTO_FRAGMENT:
		return pv_get16(fragment) >> 3 == 0 ? sizeof(struct ip6_frag) : 0;
	default:
		return 0;
	}
}

static bool is_ipv6_error_or_redirect(struct pv_span packet, const struct pv_ip *ip)
{
	uint8_t protocol = ip->protocol;
	size_t at = ip->header_len;

	while (at + PV_EXTENSION_UNIT <= packet.len) {
		const size_t len = pv_extension_len(protocol, packet.data + at);

		if (len == 0)
			break;
		protocol = packet.data[at];
		at += len;
	}
	return protocol == IPPROTO_ICMPV6 && at < packet.len &&
	       (!(packet.data[at] & ICMP6_INFOMSG_MASK) || packet.data[at] == ND_REDIRECT);
}

/* Applies RFC 1812, §4.3.2.7 and §5.2.2, and RFC 4443, §2.4, which prevent storms of errors. */
static bool may_cause_error(struct pv_span packet, const struct pv_ip *ip)
{
	const struct pv_address source = pv_ip_source(ip), destination = pv_ip_destination(ip);

	if (packet.len <= ip->header_len || !pv_address_is_unicast(&source) ||
	    !pv_address_is_unicast(&destination) ||
	    (ip->fragment & RTE_IPV4_HDR_OFFSET_MASK) != 0 ||
	    !pv_ip_header_is_intact(packet.data, ip))
		return false;
	if (is_ipv6(ip))
		return !is_ipv6_error_or_redirect(packet, ip);
	return !is_icmp(ip) || ICMP_INFOTYPE(packet.data[ip->header_len]);
}

struct pv_icmp pv_icmp_too_big(const struct pv_ip *ip, unsigned int mtu)
{
	struct pv_icmp kind = is_ipv6(ip) ? (struct pv_icmp){ .type = ICMP6_PACKET_TOO_BIG }
					  : (struct pv_icmp){ .type = ICMP_DEST_UNREACH,
							      .code = ICMP_FRAG_NEEDED };

	pv_put32(&kind.value, mtu);
	return kind;
}

struct pv_icmp pv_icmp_unreachable(const struct pv_ip *ip)
{
	return is_ipv6(ip)
		       ? (struct pv_icmp){ .type = ICMP6_DST_UNREACH,
					   .code = ICMP6_DST_UNREACH_ADDR }
		       : (struct pv_icmp){ .type = ICMP_DEST_UNREACH, .code = ICMP_HOST_UNREACH };
}

size_t pv_icmp_error(uint8_t out[PV_ICMP_MAX_ERROR_LEN], size_t max_len,
		     const struct pv_address *from, struct pv_span packet, const struct pv_ip *ip,
		     struct pv_icmp kind)
{
	const size_t header_len = is_ipv6(ip) ? sizeof(struct pv_ipv6) : sizeof(struct pv_ipv4);
	const struct pv_address to = pv_ip_source(ip);
	struct pv_icmp *message = (struct pv_icmp *)(out + header_len);
	size_t quoted_len;

	if (!may_cause_error(packet, ip))
		return 0;
	max_len = PV_MIN(max_len, is_ipv6(ip) ? PV_ICMP_MAX_ERROR_LEN : MAX_IPV4_ERROR_LEN);
	quoted_len = PV_MIN(packet.len, max_len - header_len - sizeof(*message));
	*message = kind;
	memcpy(message + 1, packet.data, quoted_len);
	return pv_icmp_finish(out, from, &to, PV_TTL, sizeof(*message) + quoted_len);
}
