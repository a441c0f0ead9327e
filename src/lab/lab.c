/* SPDX-License-Identifier: BSD-3-Clause */
/* Works out a lab's settings, names, addresses and ports, for its files and its nodes in memory. */
#include <ctype.h>
#include <stdio.h>

#include "config/evidence_config.h"
#include "config/options.h"
#include "config/process.h"
#include "config/settings.h"
#include "lab/lab.h"

static const char *const settings[] = { PV_LAB_SETTING_NAMES };
_Static_assert(PV_COUNT(settings) <= PV_LAB_MAX_SETTINGS, "there is room for every setting");

void pv_lab_init(struct pv_lab *lab, const struct pv_protocol *protocol, unsigned int hops)
{
	*lab = (struct pv_lab){
		.protocol = protocol,
		.settings = PV_NODE_SETTINGS_DEFAULT,
		.hops = hops,
		.mtu = PV_LAB_MTU,
	};
}

/* Keeps @assignment for the lab's files. It replaces an earlier one to the same setting. */
static void remember(struct pv_lab *lab, const char *assignment, size_t name_len)
{
	unsigned int i = 0;

	while (i < lab->n_assignments &&
	       strncmp(lab->assignments[i], assignment, name_len + 1) != 0)
		i++;
	lab->assignments[i] = assignment;
	lab->n_assignments = PV_MAX(lab->n_assignments, i + 1);
}

static int check_folder(const char *folder, struct pv_error *error)
{
	for (const char *at = folder; *at != '\0'; at++)
		if (iscntrl((unsigned char)*at))
			return pv_fail(error, EINVAL, "the folder's name has a control character");
	return folder[0] != '\0' ? 0 : pv_fail(error, EINVAL, "name a folder");
}

int pv_lab_set_setting(struct pv_lab *lab, const char *assignment, struct pv_error *error)
{
	const size_t name_len = strcspn(assignment, "=");
	const char *value = assignment + name_len + 1;
	char name[PV_NAME_SIZE];
	int ret;

	if (assignment[name_len] == '\0')
		return pv_fail(error, EINVAL, "write it as KEY=VALUE");
	snprintf(name, sizeof(name), "%.*s", (int)name_len, assignment);
	if (strcmp(name, "cores") == 0)
		ret = pv_parse_cores(value, &(struct pv_cores){ .count = 0 }, error);
	else if (strcmp(name, "evidence") == 0)
		ret = check_folder(value, error);
	else
		ret = pv_settings_set(value, name, &lab->settings, error);
	if (ret == -ENOENT)
		ret = pv_evidence_config_set(value, name, &(struct pv_evidence_config){ 0 }, error);
	if (ret == -ENOENT)
		ret = pv_timing_set(value, name, &lab->settings.timing, error);
	if (ret == 0)
		remember(lab, assignment, name_len);
	return ret;
}

void pv_lab_list_settings(struct pv_error *error)
{
	for (size_t i = 0; i < PV_COUNT(settings); i++)
		pv_error_append(error, "%s %s", i == 0 ? "; nodes have:" : "", settings[i]);
}

int pv_lab_set(struct pv_lab *lab, const char *assignment, struct pv_error *error)
{
	const size_t name_len = strcspn(assignment, "=");
	char name[PV_NAME_SIZE];
	int ret = pv_lab_set_setting(lab, assignment, error);

	if (ret != -ENOENT)
		return ret;
	snprintf(name, sizeof(name), "%.*s", (int)name_len, assignment);
	ret = pv_options_set(&lab->options, lab->protocol, PV_SCOPE_PATH | PV_SCOPE_NODE, name,
			     assignment + name_len + 1, error);
	if (ret == -ENOENT)
		pv_lab_list_settings(error);
	return ret;
}

void pv_lab_bind_fully(struct pv_options *options, const struct pv_protocol *protocol)
{
	for (unsigned int i = 0; i < protocol->n_options; i++)
		if (protocol->options[i].flag == PV_FLAG_FULL_BINDING)
			options->deltas[i] = 1;
}

/*
 * The IP addresses are from the blocks for benchmarks: 198.18.number.end (RFC 2544) and
 * 2001:2:0:number::end (RFC 5180). Numbers from 256 on fill the rest of 198.18.0.0/15.
 */
struct pv_address pv_lab_address(enum pv_encapsulation encapsulation, bool ipv6,
				 unsigned int number, uint8_t end)
{
	const uint8_t high = (uint8_t)(number >> 8), low = (uint8_t)number;

	if (encapsulation == PV_IN_ETHERNET)
		return (struct pv_address){ { 0x02, 'p', 'v', high, low, end }, PV_MAC_LEN };
	if (ipv6)
		return (struct pv_address){ { 0x20, 0x01, 0, 2, [6] = high, low, [15] = end },
					    PV_IPV6_LEN };
	return (struct pv_address){ { 198, 18 + high % 2, low, (uint8_t)(high / 2 * 4 + end) },
				    PV_IPV4_LEN };
}

/* Returns the link on the west or east @interface of node @hop. */
static struct pv_link_form form_of(const struct pv_lab *lab, unsigned int hop, uint16_t interface)
{
	const bool east = interface == PV_LAB_EAST;

	return (struct pv_link_form){
		.encapsulation = lab->encapsulation,
		.address = pv_lab_address(lab->encapsulation, lab->ipv6, hop + east, east ? 1 : 2),
		.peer_address =
			pv_lab_address(lab->encapsulation, lab->ipv6, hop + east, east ? 2 : 1),
		.interface = interface,
		.mtu = (uint16_t)lab->mtu,
		.udp_port = PV_DEFAULT_UDP_PORT,
		.vlan = lab->vlan,
	};
}

int pv_lab_params(const struct pv_lab *lab, struct pv_params *params, struct pv_error *error)
{
	const struct pv_link_form link = form_of(lab, 0, PV_LAB_EAST);

	*params = (struct pv_params){
		.protocol = lab->protocol,
		.options = lab->options,
		.timing = lab->settings.timing,
		.number = 1,
		.mtu = pv_link_room(&link),
		.hops = lab->hops,
	};
	for (unsigned int hop = 0; hop <= lab->hops; hop++)
		params->hop[hop] = (struct pv_hop){
			.node = hop + 1,
			.ingress = hop == 0 ? 0 : PV_LAB_WEST,
			.egress = hop == lab->hops ? 0 : PV_LAB_EAST,
		};
	if (pv_timing_check(&params->timing, error) < 0)
		return -EINVAL;
	if (pv_settings_allow(&lab->settings, lab->protocol, error) < 0) {
		pv_error_append(error, ", with --set allow_forgeable=true");
		return -EPERM;
	}
	return pv_params_check(params, error);
}

const char *pv_lab_name(char name[PV_NAME_SIZE], const struct pv_lab *lab, unsigned int hop)
{
	if (hop == 0 || hop == lab->hops)
		snprintf(name, PV_NAME_SIZE, "%s", hop == 0 ? "src" : "dst");
	else
		snprintf(name, PV_NAME_SIZE, "r%u", hop);
	return name;
}

/*
 * Returns the LAN on a gateway's @port. The LANs use the blocks for documentation (RFC 5737, RFC
 * 3849), and the gateway is host 1 in each.
 */
static struct pv_lan_config lan_of(int port)
{
	const bool east = port + 1 == PV_LAB_EAST;
	const struct pv_address ipv4[] = { { { 192, 0, 2, 1 }, PV_IPV4_LEN },
					   { { 198, 51, 100, 1 }, PV_IPV4_LEN } };
	const struct pv_address ipv6 = { { 0x20, 0x01, 0x0d, 0xb8, 0, 1 + east, [15] = 1 },
					 PV_IPV6_LEN };

	return (struct pv_lan_config){
		.next_hop.port = port,
		.addresses = { { ipv4[east], 24 }, { ipv6, 64 } },
		.n_addresses = 2,
	};
}

void pv_lab_port_config(const struct pv_lab *lab, unsigned int hop, struct pv_port_config *config,
			struct pv_link_config links[2])
{
	*config = (struct pv_port_config){ .n_ports = 2, .links = links };
	config->lan.next_hop.port = PV_NO_PORT;
	for (int port = 0; port < 2; port++) {
		const bool east = port + 1 == PV_LAB_EAST;
		const unsigned int peer = east ? hop + 1 : hop - 1;
		const char *name = east ? "east" : "west";
		char *device = config->ports[port].device;

		snprintf(config->ports[port].name, PV_NAME_SIZE, "%s", name);
		snprintf(device, PV_DEVICE_SIZE, "net_af_packet%d,iface=pv-%s", port, name);
		if (lab->devices[port] != NULL)
			snprintf(device, PV_DEVICE_SIZE, "%s", lab->devices[port]);
		if (hop == (east ? lab->hops : 0)) {
			config->lan = lan_of(port);
			continue;
		}
		links[config->n_links] = (struct pv_link_config){
			.peer_id = peer + 1,
			.form = form_of(lab, hop, (uint16_t)(port + 1)),
			.next_hop.port = port,
		};
		pv_lab_name(links[config->n_links++].peer, lab, peer);
	}
}
