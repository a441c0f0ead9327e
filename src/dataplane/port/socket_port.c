/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Opens a socket port, moves it from one interface to the next, and sends and receives on it. Each
 * queue has a ring for receiving, and a plain socket for sending.
 */
#include <linux/if_packet.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "dataplane/port/packet_sender.h"
#include "dataplane/port/socket_port.h"
#include "util/clock.h"

/* After a failure to attach, the next try comes only at this call of pv_socket_port_follow(). */
#define CALLS_BETWEEN_TRIES 10

/*
 * For this long after a worker has joined TCP segments, it takes only full bursts from its links,
 * as with a NIC's interrupt moderation. More segments are then joined, and hosts send fewer ACKs.
 */
#define GATHER_NS (200 * PV_NS_PER_US)

/*
 * A socket in a fanout group cannot move to another interface, so a queue gets a new ring then. The
 * controller offers it in @ring, the worker echoes it in @in_use, and @former can then be closed.
 */
struct queue {
	struct pv_packet_ring *ring;
	struct pv_packet_ring *in_use;
	struct pv_packet_ring *former;
	struct pv_packet_sender sender;
};

struct pv_socket_port {
	struct pv_socket_settings settings;
	struct rte_mempool *pool;
	struct queue queues[PV_MAX_PORT_DEVICES];
	unsigned int n_senders;
	bool is_lan;

	/* The rest is the controller's. */
	bool multicast;
	bool vlans;
	struct pv_ring_losses losses;
	unsigned int calls_to_skip;
	struct pv_error failure; /* of the last try to attach */
};

int pv_socket_port_find(const char *name, struct pv_interface *interface, struct pv_error *error)
{
	if (!pv_interface_read(if_nametoindex(name), interface))
		return pv_fail(
			error, ENODEV,
			"there is no interface '%s'; make it, or name one that 'ip link' lists",
			name);
	if (!interface->ethernet)
		return pv_fail(
			error, EPROTOTYPE,
			"%s is not an Ethernet interface; name one that 'ip link' shows with "
			"link/ether",
			name);
	return 0;
}

/* Returns the index of the port's interface, or 0 if that was deleted or has left the namespace. */
static unsigned int attached_index(const struct pv_socket_port *own)
{
	struct sockaddr_ll address = { .sll_ifindex = 0 };
	socklen_t len = sizeof(address);

	getsockname(own->queues[0].sender.fd, (struct sockaddr *)&address, &len);
	return (unsigned int)PV_MAX(address.sll_ifindex, 0);
}

/* Opens the interface's filters as the port needs. Linux undoes that when the socket closes. */
static void open_filters(const struct pv_socket_port *own)
{
	struct packet_mreq request = { .mr_ifindex = (int)attached_index(own),
				       .mr_type = own->vlans ? PACKET_MR_PROMISC
							     : PACKET_MR_ALLMULTI };

	/* This fails only if the interface has gone, and is done again for the next one. */
	if (own->vlans || own->multicast)
		setsockopt(own->queues[0].sender.fd, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &request,
			   sizeof(request));
}

void pv_socket_port_listen(const struct pv_port *port, bool multicast, bool vlans)
{
	port->sockets->multicast |= multicast;
	port->sockets->vlans |= vlans;
	open_filters(port->sockets);
}

/* Closes the rings that the workers have given up. Returns false if a worker still has one. */
static bool close_former_rings(struct pv_socket_port *own)
{
	bool all = true;

	for (struct queue *queue = own->queues; queue < own->queues + own->n_senders; queue++) {
		if (queue->former == NULL)
			continue;
		if (__atomic_load_n(&queue->in_use, __ATOMIC_ACQUIRE) != queue->ring) {
			all = false;
			continue;
		}
		pv_packet_ring_collect(queue->former, &own->losses);
		pv_packet_ring_close(queue->former);
		queue->former = NULL;
	}
	return all;
}

/* Gives every queue a new ring on @interface, and binds its sender there. */
static int attach(struct pv_socket_port *own, const struct pv_interface *interface,
		  struct pv_error *error)
{
	const struct sockaddr_ll address = { .sll_family = AF_PACKET,
					     .sll_ifindex = (int)interface->index };
	struct pv_packet_ring *rings[PV_MAX_PORT_DEVICES];
	const unsigned int count = own->n_senders;
	int ret;

	if (!close_former_rings(own))
		return pv_fail(error, EBUSY, "it cannot move to %s while a worker is stuck",
			       interface->name);
	ret = pv_packet_rings_open(rings, count, interface->index, own->settings.frame_len,
				   own->settings.slots, error);
	/* Older kernels form no fanout group on an interface that is down. */
	if (ret == -EINVAL && !interface->up)
		return pv_fail(error, ENETDOWN, "%s is down; run: ip link set %s up",
			       interface->name, interface->name);
	if (ret < 0)
		return ret;
	/* The first sender comes last, since attached_index() takes it to speak for all. */
	for (unsigned int i = count; i-- > 0;) {
		struct queue *queue = &own->queues[i];

		queue->former = queue->ring;
		__atomic_store_n(&queue->ring, rings[i], __ATOMIC_RELEASE);
		if (ret == 0 &&
		    bind(queue->sender.fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
			ret = pv_fail(error, ENODEV, "cannot send on %s: %s", interface->name,
				      strerror(errno));
	}
	open_filters(own);
	return ret;
}

int pv_socket_port_follow(const struct pv_port *port, struct pv_interface *interface,
			  struct pv_error *error)
{
	struct pv_socket_port *own = port->sockets;
	const unsigned int index = attached_index(own);

	close_former_rings(own);
	/* An interface that was only renamed keeps the port until another takes its name. */
	if (pv_socket_port_find(own->settings.interface, interface, error) < 0) {
		if (index == 0)
			return -ENODEV;
		return pv_interface_read(index, interface) ? 0 : -EAGAIN;
	}
	if (interface->index == index)
		return 0;
	if (own->calls_to_skip == 0 && attach(own, interface, &own->failure) == 0)
		return 0;
	own->calls_to_skip = (own->calls_to_skip + 1) % CALLS_BETWEEN_TRIES;
	*error = own->failure;
	return -EIO;
}

struct pv_ring_losses pv_socket_port_losses(const struct pv_port *port)
{
	struct pv_socket_port *own = port->sockets;

	for (unsigned int i = 0; i < own->n_senders; i++)
		if (own->queues[i].ring != NULL)
			pv_packet_ring_collect(own->queues[i].ring, &own->losses);
	return own->losses;
}

static int open_senders(struct pv_socket_port *own, struct pv_error *error)
{
	for (; own->n_senders < own->settings.queues; own->n_senders++)
		if (pv_packet_sender_open(&own->queues[own->n_senders].sender, own->settings.bypass,
					  own->is_lan, error) < 0)
			return -EIO;
	return 0;
}

int pv_socket_port_open(struct pv_port *port, const struct pv_device_config *config,
			struct pv_port_needs needs, struct rte_mempool *pool,
			struct pv_error *error)
{
	struct pv_socket_port *own = calloc(1, sizeof(*own));
	struct pv_interface interface;
	int ret;

	if (own == NULL)
		return pv_fail_memory(error);
	port->sockets = own;
	own->pool = pool;
	own->is_lan = needs.is_lan;
	if (pv_socket_settings_read(&own->settings, config, needs, error) < 0 ||
	    pv_socket_port_find(own->settings.interface, &interface, error) < 0 ||
	    open_senders(own, error) < 0)
		return -ENODEV;
	ret = attach(own, &interface, error);
	port->mac = interface.mac;
	port->max_mtu = needs.mtu;
	port->mtu = PV_MIN(needs.mtu, interface.mtu);
	port->if_index = interface.index;
	port->n_queues = port->n_tx_queues = (uint16_t)own->settings.queues;
	port->max_sleep_ns = PV_SOCKET_SLEEP_NS;
	return ret == -ENETDOWN ? 0 : ret;
}

void pv_socket_port_close(struct pv_port *port)
{
	struct pv_socket_port *own = port->sockets;

	for (unsigned int i = 0; i < own->n_senders; i++) {
		pv_packet_ring_close(own->queues[i].ring);
		pv_packet_ring_close(own->queues[i].former);
		close(own->queues[i].sender.fd);
	}
	free(own);
	port->sockets = NULL;
}

static bool waits_for_full_burst(const struct pv_port *port)
{
	uint64_t *until_ns = port->gather_until_ns;

	if (until_ns == NULL || *until_ns == 0 || port->sockets->is_lan)
		return false;
	if (pv_clock_ns(CLOCK_MONOTONIC) >= *until_ns)
		*until_ns = 0;
	return *until_ns != 0;
}

/* Receives from each of the worker's queues, and starts after the one that it read last. */
static uint16_t receive(struct pv_port *port, struct rte_mbuf **frames, uint16_t n)
{
	const bool waits = waits_for_full_burst(port);
	const uint16_t start = port->next_queue;
	uint16_t count = 0;

	do {
		struct queue *queue = &port->sockets->queues[pv_port_take_turn(port)];
		struct pv_packet_ring *ring = __atomic_load_n(&queue->ring, __ATOMIC_ACQUIRE);

		if (PV_UNLIKELY(ring != queue->in_use))
			__atomic_store_n(&queue->in_use, ring, __ATOMIC_RELEASE);
		if (ring != NULL && (!waits || pv_packet_ring_has(ring, n)))
			count += pv_packet_ring_receive(ring, port->sockets->pool, frames + count,
							n - count);
	} while (count < n && port->next_queue != start);
	return count;
}

static uint16_t transmit(struct pv_port *port, struct rte_mbuf **frames, uint16_t n)
{
	bool joined = false;

	if (pv_port_is_down(port))
		return 0;
	n = pv_packet_sender_send(&port->sockets->queues[port->queue].sender,
				  __atomic_load_n(&port->mtu, __ATOMIC_RELAXED), frames, n,
				  &joined);
	if (joined && port->gather_until_ns != NULL)
		*port->gather_until_ns = pv_clock_ns(CLOCK_MONOTONIC) + GATHER_NS;
	return n;
}

struct pv_port pv_socket_port_share(const struct pv_port *port, unsigned int turn,
				    unsigned int count)
{
	struct pv_port copy = *port;

	copy.queue = copy.next_queue = (uint16_t)(turn % port->n_queues);
	copy.queue_stride = (uint16_t)count;
	copy.receive = receive;
	copy.transmit = transmit;
	return copy;
}
