/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the list of ports in a node's file: the name of each, and its device or interface. */
#include <ctype.h>
#include <net/if.h>

#include "config/read.h"
#include "util/nearest.h"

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
		if (other->interface[0] == '\0' && strcspn(other->device, ",") == name_len &&
		    strncmp(other->device, text, name_len) == 0)
			return pv_fail(error, EEXIST,
				       "the port on line %u is %.*s too; give each its own device",
				       other->line, (int)name_len, text);
	memcpy(device, text, strlen(text) + 1);
	return 0;
}

/* Copies the name @text of a Linux interface to @interface, unless another port has that one. */
static int parse_interface(const char *text, const struct pv_port_config *port_config,
			   char *interface, struct pv_error *error)
{
	const size_t len = strlen(text);
	bool valid = len != 0 && len < IF_NAMESIZE;

	for (size_t i = 0; valid && i < len; i++)
		valid = isgraph((unsigned char)text[i]) && text[i] != '/' && text[i] != ':';
	if (!valid)
		return pv_fail(error, EINVAL,
			       "give a name that 'ip link' lists, of at most %d characters; a PCI "
			       "address or DPDK's arguments belong under device",
			       IF_NAMESIZE - 1);
	for (unsigned int i = 0; i < port_config->n_ports; i++)
		if (strcmp(port_config->ports[i].interface, text) == 0)
			return pv_fail(error, EEXIST,
				       "the port on line %u is on %s too; give each its own "
				       "interface, or put their links on one port",
				       port_config->ports[i].line, text);
	memcpy(interface, text, len + 1);
	return 0;
}

/* Reads the device or the interface of the port @item, which must have exactly one of them. */
static void read_attachment(const struct pv_port_config *port_config, struct pv_doc *doc,
			    const struct pv_item *item, struct pv_device_config *port)
{
	const bool has_device = pv_doc_get(item, "device") != NULL;

	if (has_device == (pv_doc_get(item, "interface") != NULL))
		pv_doc_fail(doc, item, "%s",
			    has_device ? "a port has a device or an interface; remove one of them"
				       : "the setting 'device' is missing; add it, or 'interface' "
					 "with the name of a Linux interface");
	else if (has_device)
		pv_doc_require(doc, item, "device", parse_device, port_config, port->device);
	else
		pv_doc_require(doc, item, "interface", parse_interface, port_config,
			       port->interface);
}

void pv_config_read_devices(struct pv_port_config *port_config, struct pv_doc *doc)
{
	const struct pv_item *list = pv_doc_get(&doc->root, "ports"), *item;

	if (pv_doc_count(list) > PV_MAX_PORTS)
		pv_doc_fail(doc, list, "a node has at most %d ports", PV_MAX_PORTS);
	PV_FOR_EACH_ITEM(item, doc, list) {
		struct pv_device_config *port = &port_config->ports[port_config->n_ports];
		const char *name;

		pv_doc_expect(doc, item, "name", "device", "interface");
		port->line = item->line;
		name = pv_doc_get(item, "name") == NULL && pv_doc_get(item, "interface") != NULL
			       ? "interface"
			       : "name";
		read_attachment(port_config, doc, item, port);
		pv_doc_require(doc, item, name, pv_parse_name, port->name);
		if (pv_config_find_port(port_config, port->name) != PV_NO_PORT)
			pv_doc_fail(doc, item, "two ports are called '%s'; rename one", port->name);
		port_config->n_ports++;
	}
}

int pv_config_parse_port(const char *name, const struct pv_port_config *port_config, int *port,
			 struct pv_error *error)
{
	struct pv_nearest nearest = { .typed = name };

	*port = pv_config_find_port(port_config, name);
	if (*port != PV_NO_PORT)
		return 0;
	for (unsigned int i = 0; i < port_config->n_ports; i++)
		pv_nearest_offer(&nearest, port_config->ports[i].name);
	pv_error_set(error, "there is no port '%s'", name);
	pv_nearest_suggest(&nearest, "; add it under ports", error);
	return -ENOENT;
}
