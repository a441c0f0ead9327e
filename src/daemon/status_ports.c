/* SPDX-License-Identifier: BSD-3-Clause */
/* Renders one of a live node's ports, or one side of its service, as JSON. */
#include "daemon/runtime.h"

json_t *pv_runtime_port_status(const struct pv_runtime *runtime, size_t index)
{
	const struct pv_device_config *config = &runtime->config->port_config.ports[index];
	const struct pv_port *port = &runtime->ports[index];

	return json_pack(
		"{s:s, s:s, s:o, s:i, s:i, s:b, s:b, s:s?}", "name", config->name, "device",
		config->interface[0] != '\0' ? config->interface : config->device, "mac",
		pv_json_mac(&port->mac), "mtu", (int)port->mtu, "queues", (int)port->n_queues,
		"hands_off", port->spread, "up", !pv_port_is_down(port), "trouble",
		port->trouble[0] != '\0' ? port->trouble : NULL);
}

bool pv_runtime_side_is_alive(const struct pv_runtime *runtime, size_t index)
{
	return pv_sides_is_alive(&pv_loop_links(runtime->loops[0])->service->sides,
				 (unsigned int)index, pv_clock_ns(CLOCK_REALTIME));
}

json_t *pv_runtime_side_status(const struct pv_runtime *runtime, size_t index)
{
	const struct pv_port_config *ports = &runtime->config->port_config;
	const struct pv_side_config *side = &ports->service.sides[index];

	return json_pack("{s:s, s:o, s:b}", "port", ports->ports[side->port].name, "vlan",
			 side->vlan != 0 ? json_integer(side->vlan) : json_null(), "alive",
			 pv_runtime_side_is_alive(runtime, index));
}
