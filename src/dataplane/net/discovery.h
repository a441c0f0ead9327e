/* SPDX-License-Identifier: BSD-3-Clause */
/* The messages of ARP (RFC 826) and of neighbor discovery (RFC 4861), as one kind of thing. */
#pragma once

#include "dataplane/net/inet.h"

/* Room for the longest frame that this writes. */
#define PV_DISCOVERY_MAX_LEN 96

/* One of a node's own addresses, and the wire that it has it on. */
struct pv_own_address {
	struct pv_subnet subnet;
	struct pv_mac mac;
	uint16_t vlan;
	int port;
};

struct pv_discovery {
	struct pv_address wanted;  /* the address that it asks for, or none */
	struct pv_address speaker; /* the address that it tells of, or none */
	struct pv_address asker;   /* where an answer goes; not unicast if the asker only probes */
	struct pv_mac mac;	   /* of the speaker and the asker */
	bool defers;		   /* it does not replace another MAC address that is known */
};

static const struct pv_address pv_ipv6_unspecified = { .len = PV_IPV6_LEN };

/* The group of all who have IPv6 addresses that end like this one (RFC 4291, §2.7.1). */
static inline struct pv_address pv_solicited_group(const struct pv_address *address)
{
	const uint8_t *b = address->bytes;

	return (struct pv_address){ { 0xff, 0x02, [11] = 1, 0xff, b[13], b[14], b[15] },
				    PV_IPV6_LEN };
}

static inline struct pv_mac pv_group_mac(const struct pv_address *group)
{
	const uint8_t *b = group->bytes;

	return (struct pv_mac){ { 0x33, 0x33, b[12], b[13], b[14], b[15] } };
}

/* Returns false unless the frame is a well-formed question or answer. */
PV_MUST_CHECK bool pv_discovery_read(const struct pv_packet *frame,
				     const struct pv_framing *framing, struct pv_discovery *heard);

/* These write a whole frame and return its length. An announcement is an answer for everyone. */
size_t pv_discovery_ask(uint8_t *out, const struct pv_own_address *own,
			const struct pv_address *wanted);
size_t pv_discovery_answer(uint8_t *out, const struct pv_own_address *own,
			   const struct pv_discovery *question);
size_t pv_discovery_announce(uint8_t *out, const struct pv_own_address *own);
