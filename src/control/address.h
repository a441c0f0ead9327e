/* SPDX-License-Identifier: BSD-3-Clause */
/* Addresses, as configuration gives them to the data plane. All are in network byte order. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pv_mac {
	uint8_t bytes[6];
};

struct pv_prefix {
	uint8_t address[16]; /* IPv4 takes the first four bytes */
	uint8_t len;
	bool ipv6;
};
