/* SPDX-License-Identifier: BSD-3-Clause */
/* One live source, whose LAN and whose path are both played by the test. */
#pragma once

#include "dataplane/worker/rx.h"
#include "tests/unit/support/rig.h"

#define MAX_LEN 4000

struct datagram {
	uint8_t bytes[MAX_LEN];
	size_t len;
};

/* The IP packets that have left the gateway on one side, since the test last sent one. */
struct side {
	struct datagram packets[32];
	unsigned int count;
};

extern struct side lan, path;
extern struct pv_session session;
extern struct pv_route route;
extern struct pv_port_config config;
extern struct pv_io io;
extern struct pv_tx tx;

struct pv_address address_of(const char *text);

struct pv_ip ip_of(const struct datagram *packet);

uint8_t *payload_of(struct datagram *packet);

/* Returns a packet of @len bytes with a random payload. IPv4 has DF set. */
struct datagram packet_of(const char *from, const char *to, uint8_t protocol, uint8_t ttl,
			  size_t len);

struct datagram udp(const char *from, const char *to, size_t len);

/* Sets IPv4's flags and fragment offset. */
struct datagram with_fragment(struct datagram packet, uint16_t field);

/* Sends @packet from the LAN. Returns the drop that was counted, or else PV_FORWARD. */
enum pv_verdict from_lan(struct datagram packet);

enum pv_verdict from_path(struct datagram packet);

void assert_only(const struct side *side, struct datagram packet);

/* Asserts that only an error about @cause has left, on @side and from the address @from. */
void assert_error(struct side *side, const char *from, struct datagram cause, uint8_t type,
		  uint8_t code, uint32_t value);

int start_gateway(void **state);

/* Fails if the gateway has lost a frame. */
int stop_gateway(void **state);

int start_dpdk(void **state);

int stop_dpdk(void **state);
