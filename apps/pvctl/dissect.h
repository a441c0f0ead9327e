/* SPDX-License-Identifier: BSD-3-Clause */
/* Decodes a captured frame into JSON. docs/how-to/inspecting.md lists the fields. */
#pragma once

#include <jansson.h>

#include "capture/capture_file.h"

/* A bit for each UDP port that carries pathval. */
struct udp_ports {
	uint8_t bits[(UINT16_MAX + 1) / 8];
};

static inline void udp_ports_add(struct udp_ports *ports, uint16_t port)
{
	ports->bits[port / 8] |= 1U << port % 8;
}

/* Returns a new object, which the caller owns. Fields are left out if memory runs out. */
json_t *dissect_record(const struct pv_capture_record *record, const struct udp_ports *ports);
