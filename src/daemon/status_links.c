/* SPDX-License-Identifier: BSD-3-Clause */
/* Renders one of a live node's links as JSON. */
#include "daemon/runtime.h"

json_t *pv_runtime_link_status(const struct pv_runtime *runtime, size_t index)
{
	const struct pv_port_config *ports = &runtime->config->port_config;
	const struct pv_link_config *link = &ports->links[index];
	struct pv_mac mac;
	const bool known =
		pv_links_next_hop(pv_loop_links(runtime->loops[0]), link->form.interface, &mac);

	return json_pack("{s:s, s:s, s:s, s:o}", "peer", link->peer, "port",
			 ports->ports[link->next_hop.port].name, "encapsulation",
			 pv_encapsulation_name(link->form.encapsulation), "next_hop_mac",
			 known ? pv_json_mac(&mac) : json_null());
}
