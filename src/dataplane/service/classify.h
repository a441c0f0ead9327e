/* SPDX-License-Identifier: BSD-3-Clause */
/* Decides which of a router's validated packets the appliance must see, and which need not. */
#pragma once

#include "core/snapshot.h"

/*
 * Two more verdicts that stay inside the data plane (see core/batch.h): a packet whose payload is
 * to go to the appliance, and an IP packet that has come from it.
 */
#define PV_TO_APPLIANCE ((enum pv_verdict)0x8010)
#define PV_FROM_APPLIANCE ((enum pv_verdict)0x8011)

/*
 * Judges a validated @packet for an appliance that takes @mtu bytes. Returns PV_TO_APPLIANCE if its
 * payload is exactly one IP packet that a router may forward, PV_FORWARD if it is a probe or
 * feedback in just the form that gateways give it, and otherwise a drop.
 */
PV_MUST_CHECK enum pv_verdict pv_service_classify(const struct pv_snapshot *snapshot,
						  const struct pv_packet *packet, size_t mtu,
						  uint64_t now_ns);
