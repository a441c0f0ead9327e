/* SPDX-License-Identifier: BSD-3-Clause */
/* Renders one of a live node's links as JSON. */
#include "daemon/runtime.h"

/* Returns where a roaming neighbor is, or null. */
static json_t *endpoint_json(const struct pv_link_report *report)
{
	const struct pv_endpoint *endpoint = &report->facts.endpoint;
	char text[PV_ADDRESS_TEXT_SIZE];

	if (endpoint->address.len == 0)
		return json_null();
	return json_pack("{s:s, s:i, s:I}", "address", pv_format_address(text, &endpoint->address),
			 "port", (int)endpoint->port, "moves", (json_int_t)report->moves);
}

/* Returns a time of a neighbor that answers in microseconds, or null. */
static json_t *microseconds(const struct pv_link_report *report, int64_t time_ns)
{
	return report->answers ? json_integer(time_ns / (int64_t)PV_NS_PER_US) : json_null();
}

json_t *pv_runtime_link_status(const struct pv_runtime *runtime, size_t index)
{
	const struct pv_port_config *ports = &runtime->config->port_config;
	const struct pv_link_config *link = &ports->links[index];
	const struct pv_link_report report = pv_link_watch_report(runtime->link_watch, link);
	struct pv_mac mac;
	const bool known =
		pv_links_next_hop(pv_loop_links(runtime->loops[0]), link->form.interface, &mac);

	/* clang-format off */
	return json_pack("{s:s, s:b, s:s, s:s, s:o, s:i, s:b, s:o, s:o, s:b, s:b, s:o}",
		"peer", link->peer,
		"revoked", link->revoked,
		"port", ports->ports[link->next_hop.port].name,
		"encapsulation", pv_encapsulation_name(link->form.encapsulation),
		"next_hop_mac", known ? pv_json_mac(&mac) : json_null(),
		"mtu", (int)report.mtu,
		"answers", report.answers,
		"rtt_us", microseconds(&report, (int64_t)report.rtt_ns),
		"clock_offset_us", microseconds(&report, report.clock_offset_ns),
		"ecn", !report.facts.ignores_ecn && link->form.encapsulation != PV_IN_ETHERNET,
		"peer_roams", link->form.peer_roams,
		"endpoint", endpoint_json(&report));
	/* clang-format on */
}
