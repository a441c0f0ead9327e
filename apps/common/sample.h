/* SPDX-License-Identifier: BSD-3-Clause */
/* Generates synthetic UDP packets, for the demo and the benchmark. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PV_SAMPLE_MIN_LEN 28 /* with IPv4; IPv6 needs 20 more */

/*
 * Writes IP and UDP headers over the start of the @len bytes at @packet. With IPv4 both addresses
 * are in 10.0.0.0/8, in its /24 number @network.
 */
void pv_sample_headers(uint8_t *packet, size_t len, bool ipv6, uint16_t network, uint16_t port);
