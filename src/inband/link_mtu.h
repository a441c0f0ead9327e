/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Decides on one link's MTU. Anyone who knows the link's addresses can forge ICMP, so a claim is
 * believed only once a packet that is one byte longer has failed to cross (RFC 8899, §4.6).
 *
 * This module only keeps the state. Its caller sends the packets, which are called tests.
 */
#pragma once

#include "util/clock.h"

/* How often a link that has been narrowed is tested at its full MTU. */
#define PV_LINK_RETEST_NS (30 * PV_NS_PER_S)

struct pv_link_mtu {
	uint16_t full;	   /* from the network file */
	uint16_t mtu;	   /* in force */
	uint16_t claim;	   /* the latest from ICMP that has yet to be tested, or 0 */
	uint16_t size;	   /* of the test that is running, or 0 */
	uint16_t fallback; /* the MTU if that test fails */
	uint8_t tries;
	uint64_t sent_ns;   /* of the last test */
	uint64_t retest_ns; /* when to try for the full MTU */
};

/* Returns the size of the test to send now, or 0. Each test gets @wait_ns for its answer. */
unsigned int pv_link_mtu_tick(struct pv_link_mtu *state, uint64_t now_ns, uint64_t wait_ns);

/* Takes in that the test that is running has been answered. */
void pv_link_mtu_pass(struct pv_link_mtu *state);
