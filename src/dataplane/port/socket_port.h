/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A node's port on a Linux interface, through packet sockets. It serves the setting "interface",
 * and devices called net_af_packet too: DPDK's driver of that name knows nothing of Linux's
 * offloads, and cannot follow an interface that is made anew.
 */
#pragma once

#include "dataplane/port/kernel_port.h"
#include "dataplane/port/packet_ring.h"

struct pv_socket_settings {
	char interface[IF_NAMESIZE];
	unsigned int queues;
	unsigned int slots; /* of each queue's ring */
	size_t frame_len;   /* that a slot holds */
	bool bypass;	    /* frames go out past the interface's qdisc, and unseen by tcpdump */
};

/* Returns true if the port of @config is a socket port, and false if a driver of DPDK serves it. */
bool pv_is_socket_port(const struct pv_device_config *config);

/* Fills in all @settings of a socket port. Returns -EINVAL if an argument of its device is bad. */
PV_MUST_CHECK int pv_socket_settings_read(struct pv_socket_settings *settings,
					  const struct pv_device_config *config,
					  struct pv_port_needs needs, struct pv_error *error);

/*
 * Reads the state of the interface called @name. Fails, with the cure, if there is none or if it
 * does not carry Ethernet.
 */
PV_MUST_CHECK int pv_socket_port_find(const char *name, struct pv_interface *interface,
				      struct pv_error *error);

/* Opens a zeroed @port, which receives into @pool. Close it even if this fails. */
PV_MUST_CHECK int pv_socket_port_open(struct pv_port *port, const struct pv_device_config *config,
				      struct pv_port_needs needs, struct rte_mempool *pool,
				      struct pv_error *error);
void pv_socket_port_close(struct pv_port *port);

/* Returns the copy of an open port for worker @turn of @count, as pv_ethdev_share() does. */
struct pv_port pv_socket_port_share(const struct pv_port *port, unsigned int turn,
				    unsigned int count);

/*
 * Moves the port to the interface that has its configured name, if it is not on that one, and reads
 * the state of the @interface that it is then on. Returns 0, or -EAGAIN if it is still on its
 * interface but cannot read the state just now, or another negative errno if it is on none.
 * The workers may run meanwhile. It may block.
 */
PV_MUST_CHECK int pv_socket_port_follow(const struct pv_port *port, struct pv_interface *interface,
					struct pv_error *error);

/* Makes the interface pass all multicast if @multicast, and all VLANs if @vlans, from now on. */
void pv_socket_port_listen(const struct pv_port *port, bool multicast, bool vlans);

/* Returns all that the port has lost since it was opened. */
struct pv_ring_losses pv_socket_port_losses(const struct pv_port *port);
