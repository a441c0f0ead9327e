/* SPDX-License-Identifier: BSD-3-Clause */
/* How a link carries packets, as one of its ends sees it. */
#pragma once

#include "util/address.h"
#include "util/error.h"

#define PV_DEFAULT_UDP_PORT 7253
#define PV_DEFAULT_LINK_MTU 1500
#define PV_MIN_LINK_MTU 576
#define PV_MAX_LINK_MTU 65000 /* a frame and its headroom fit one DPDK buffer */
#define PV_SERVICE_MTU 1500   /* what an appliance takes, unless the network file says more */
#define PV_MAX_VLAN 4094
#define PV_MAX_DSCP 63

enum pv_encapsulation {
	PV_IN_UDP,
	PV_IN_IP,
	PV_IN_ETHERNET,
};

struct pv_link_form {
	enum pv_encapsulation encapsulation;
	struct pv_address address; /* a MAC address in Ethernet, and otherwise IPv4 or IPv6 */
	struct pv_address peer_address;
	uint16_t interface;
	uint16_t mtu; /* the largest payload of an Ethernet frame */
	uint16_t udp_port;
	uint16_t vlan; /* 0 for no tag */
	bool has_dscp; /* if false, each packet has the DSCP of the one inside it */
	uint8_t dscp;
	/*
	 * An end that roams has no fixed address. The network file leaves that address all zeros,
	 * and only the roaming node's own file gives one.
	 */
	bool roams;
	bool peer_roams;
};

/* Where a roaming neighbor is, as its packets show. It has no padding, so it can be compared. */
struct pv_endpoint {
	struct pv_address address;
	struct pv_mac mac; /* of the last machine on the way; zeros if the node's file names that */
	uint8_t zero;
	uint16_t port;
};

_Static_assert(sizeof(struct pv_endpoint) == 26, "no padding");

/* Returns whether two endpoints have the same address and port. */
static inline bool pv_endpoint_is_at(const struct pv_endpoint *a, const struct pv_endpoint *b)
{
	return a->port == b->port && pv_address_equal(&a->address, &b->address);
}

static inline bool pv_link_has_roaming_end(const struct pv_link_form *form)
{
	return form->roams || form->peer_roams;
}

const char *pv_encapsulation_name(enum pv_encapsulation encapsulation);

/* Parses udp, ip or ethernet, in the form of the parsers of util/parse.h. */
PV_MUST_CHECK int pv_parse_encapsulation(const char *text, enum pv_encapsulation *out,
					 struct pv_error *error);

/* Parses form->address: a MAC address in Ethernet, or else an IP address or "any". */
PV_MUST_CHECK int pv_parse_link_address(const char *text, struct pv_link_form *form,
					struct pv_error *error);

/* Returns the bytes that the MTU leaves for the pathval header and its payload. */
unsigned int pv_link_room(const struct pv_link_form *form);

/* Returns true for UDP over IPv6, where the UDP checksum is mandatory. */
static inline bool pv_link_needs_udp_checksums(const struct pv_link_form *form)
{
	return form->encapsulation == PV_IN_UDP && form->address.len == PV_IPV6_LEN;
}
