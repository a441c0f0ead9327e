/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The settings that all nodes and links of a lab share, and the simplest lab: a line of nodes, src,
 * r1 ... dst, with fixed names and addresses. A line exists as files (pv_lab_write()), or in memory
 * (lab/lab_nodes.h). Labs of other shapes are in lab/topology.h.
 *
 *   left host --- src ===== r1 ===== ... ===== dst --- right host
 *                    link 1    link 2
 */
#pragma once

#include "config/port_config.h"
#include "config/settings.h"
#include "network/network.h"

#define PV_LAB_MTU 9000
#define PV_LAB_MAX_LINKS 32767
#define PV_LAB_MAX_SESSIONS 4096 /* of a line; a node holds that many by default */
#define PV_LAB_MAX_SETTINGS 24
#define PV_LAB_SETTING_NAMES                                                              \
	PV_SETTING_NAMES, "cores", "evidence", "evidence_interval", "evidence_retention", \
		PV_TIMING_NAMES

/*
 * A node's two interfaces. Each has a port, whose index is one less than the interface. A gateway
 * has its LAN on the side that has no link.
 */
enum {
	PV_LAB_WEST = 1, /* toward the source */
	PV_LAB_EAST = 2,
};

struct pv_lab {
	const struct pv_protocol *protocol;
	struct pv_options options;
	struct pv_node_settings settings;
	unsigned int hops;
	unsigned int extra_paths; /* of a line: more paths along the same nodes */
	uint32_t epochs;	  /* that provisioned sessions last for, or 0 for the default */
	bool in_band;		  /* sessions are set up in band, so there are no session files */
	/* The devices of all west and east ports, or NULL for Linux's pv-west and pv-east. */
	const char *devices[2];

	/* The names of the routers that have a firewall. A line in memory has none. */
	const char *firewalls[PV_MAX_HOPS];
	unsigned int n_firewalls;
	bool simulated; /* firewalls will not run, so they restrict no path */

	/* The form of every link. */
	unsigned int mtu;
	enum pv_encapsulation encapsulation;
	bool ipv6;
	uint16_t vlan;

	/* The settings as they were given, for the files. */
	const char *assignments[PV_LAB_MAX_SETTINGS];
	unsigned int n_assignments;
};

/* Describes a lab of @hops links that runs @protocol, with default settings. */
void pv_lab_init(struct pv_lab *lab, const struct pv_protocol *protocol, unsigned int hops);

/*
 * Applies @assignment, "KEY=VALUE", which must outlive @lab. The key is a setting of the network or
 * of all nodes, or an option of the protocol. Returns 0 or a negative errno.
 */
PV_MUST_CHECK int pv_lab_set(struct pv_lab *lab, const char *assignment, struct pv_error *error);

/* Like pv_lab_set() for the settings alone. Returns -ENOENT, without a message, for other keys. */
PV_MUST_CHECK int pv_lab_set_setting(struct pv_lab *lab, const char *assignment,
				     struct pv_error *error);

/* Appends the names of all settings that a lab can be given to the message. */
void pv_lab_list_settings(struct pv_error *error);

/*
 * Turns on the full binding in @options, if @protocol has it. That is a lab's default where there
 * is a firewall, which the source could otherwise show another payload than the destination.
 */
void pv_lab_bind_fully(struct pv_options *options, const struct pv_protocol *protocol);

/*
 * Returns the address of @end 1 or 2 of the wire with @number. Links have the numbers from 1 to
 * PV_LAB_MAX_LINKS. Other wires have only MAC addresses, and may have any number of 16 bits.
 */
struct pv_address pv_lab_address(enum pv_encapsulation encapsulation, bool ipv6,
				 unsigned int number, uint8_t end);

/*
 * Fills @params for the lab's path, without the nodes' keys. Fails if the settings do not allow the
 * protocol or contradict each other, or if the header leaves too little of the MTU.
 */
PV_MUST_CHECK int pv_lab_params(const struct pv_lab *lab, struct pv_params *params,
				struct pv_error *error);

/* Returns the one destination that a line's extra path with @number, from 1, is for. */
static inline struct pv_address pv_lab_extra_address(unsigned int number)
{
	return pv_address_of((uint8_t[]){ 10, 0, (uint8_t)(number >> 8), (uint8_t)number },
			     PV_IPV4_LEN);
}

/* Writes the name of node @hop (src, r1 ... dst), and returns @name. */
const char *pv_lab_name(char name[PV_NAME_SIZE], const struct pv_lab *lab, unsigned int hop);

/* Fills the port configuration of node @hop, without routes. @config points into @links. */
void pv_lab_port_config(const struct pv_lab *lab, unsigned int hop, struct pv_port_config *config,
			struct pv_link_config links[2]);

/* Writes the files of the line @lab into @folder, as pv_topology_write() does. */
PV_MUST_CHECK int pv_lab_write(const struct pv_lab *lab, const char *folder, uint64_t now_ns,
			       struct pv_error *error);
