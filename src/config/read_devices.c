/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the list of ports in a node's file: the name of each, and the device behind it. */
#include "config/read.h"

int pv_config_find_port(const struct pv_port_config *port_config, const char *name)
{
	for (unsigned int i = 0; i < port_config->n_ports; i++)
		if (strcmp(port_config->ports[i].name, name) == 0)
			return (int)i;
	return PV_NO_PORT;
}

/* Copies the DPDK device arguments @text to @device, unless another port has the same device. */
static int parse_device(const char *text, const struct pv_port_config *port_config, char *device,
			struct pv_error *error)
{
	size_t name_len = strcspn(text, ",");

	if (strlen(text) >= PV_DEVICE_SIZE)
		return pv_fail(error, EINVAL, "it is longer than %d characters",
			       PV_DEVICE_SIZE - 1);
	for (const struct pv_device_config *other = port_config->ports;
	     other < port_config->ports + port_config->n_ports; other++)
		if (strcspn(other->device, ",") == name_len &&
		    strncmp(other->device, text, name_len) == 0)
			return pv_fail(error, EEXIST,
				       "the port on line %u is %.*s too; give each its own device",
				       other->line, (int)name_len, text);
	memcpy(device, text, strlen(text) + 1);
	return 0;
}

void pv_config_read_devices(struct pv_port_config *port_config, struct pv_doc *doc)
{
	const struct pv_item *list = pv_doc_get(&doc->root, "ports"), *item;

	if (pv_doc_count(list) > PV_MAX_PORTS)
		pv_doc_fail(doc, list, "a node has at most %d ports", PV_MAX_PORTS);
	PV_FOR_EACH_ITEM(item, doc, list) {
		struct pv_device_config *port = &port_config->ports[port_config->n_ports];

		pv_doc_expect(doc, item, "name", "device");
		port->line = item->line;
		pv_doc_require(doc, item, "name", pv_parse_name, port->name);
		if (pv_config_find_port(port_config, port->name) != PV_NO_PORT)
			pv_doc_fail(doc, item, "two ports are called '%s'; rename one", port->name);
		pv_doc_require(doc, item, "device", parse_device, port_config, port->device);
		port_config->n_ports++;
	}
}
