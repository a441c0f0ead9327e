/* SPDX-License-Identifier: BSD-3-Clause */
/* The messages of ARP (RFC 826) and of neighbor discovery (RFC 4861), as one kind of thing. */
#pragma once

#include "inet.h"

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

/* Returns false unless the frame is a well-formed question or answer. */
PV_MUST_CHECK bool pv_discovery_read(const struct pv_packet *frame,
				     const struct pv_framing *framing, struct pv_discovery *heard);

/* These write a whole frame and return its length. An announcement is an answer for everyone. */
size_t pv_discovery_ask(uint8_t *out, const struct pv_own_address *own,
			const struct pv_address *wanted);
size_t pv_discovery_answer(uint8_t *out, const struct pv_own_address *own,
			   const struct pv_discovery *question);
size_t pv_discovery_announce(uint8_t *out, const struct pv_own_address *own);
