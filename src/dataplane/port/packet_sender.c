/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns a burst of frames into the messages of one sendmmsg(), and sorts out which were taken. */
#include <linux/if_packet.h>
#include <sys/socket.h>

#include "dataplane/port/coalesce.h"
#include "dataplane/port/packet_ring.h"
#include "dataplane/port/packet_sender.h"

/* After an interface has refused a long frame, the next try comes this many bursts later. */
#define PAUSE_BURSTS 4096U

/* A message is one frame, or several that are joined. */
struct messages {
	struct mmsghdr list[PV_BURST];
	unsigned int n_frames[PV_BURST];
	unsigned int count;
	struct iovec parts[2 * PV_BURST];
	struct pv_coalesced fronts[PV_BURST];
};

int pv_packet_sender_open(struct pv_packet_sender *sender, bool bypass, bool coalesces,
			  struct pv_error *error)
{
	const int fd = socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), on = 1;

	if (fd < 0)
		return pv_fail(error, EIO, "cannot open a packet socket: %s%s", strerror(errno),
			       errno == EPERM ? "; run it as root, or add CAP_NET_RAW to its "
						"unit's CapabilityBoundingSet"
					      : "");
	*sender = (struct pv_packet_sender){
		.fd = fd,
		.bypass = bypass &&
			  setsockopt(fd, SOL_PACKET, PACKET_QDISC_BYPASS, &on, sizeof(on)) == 0,
		.coalesces = coalesces &&
			     setsockopt(fd, SOL_PACKET, PACKET_VNET_HDR, &on, sizeof(on)) == 0,
	};
	pv_socket_enlarge(fd, SO_SNDBUF);
	return 0;
}

/* Makes the messages for @n @frames, and joins those that it can if @join. */
static void compose(struct messages *messages, const struct pv_packet_sender *sender, bool join,
		    size_t mtu, const struct iovec *frames, unsigned int n)
{
	struct iovec *part = messages->parts;

	messages->count = 0;
	for (unsigned int at = 0, joined; at < n; at += joined) {
		struct pv_coalesced *front = &messages->fronts[messages->count];
		struct iovec *first = part;

		front->todo = (struct virtio_net_hdr){ .gso_type = VIRTIO_NET_HDR_GSO_NONE };
		joined = join ? pv_coalesce(frames + at, n - at, mtu, front) : 1;
		if (sender->coalesces)
			*part++ =
				(struct iovec){ front, sizeof(front->todo) + front->todo.hdr_len };
		for (unsigned int i = at; i < at + joined; i++)
			*part++ =
				(struct iovec){ (uint8_t *)frames[i].iov_base + front->todo.hdr_len,
						frames[i].iov_len - front->todo.hdr_len };
		messages->list[messages->count] =
			(struct mmsghdr){ .msg_hdr = { .msg_iov = first,
						       .msg_iovlen = (size_t)(part - first) } };
		messages->n_frames[messages->count++] = joined;
	}
}

/*
 * Returns whether the segments of a long frame that failed with @error may pass one by one. Past
 * the qdisc, Linux drops a frame that the interface cannot cut itself. With the qdisc, ENOBUFS
 * means congestion, and some of the segments may have left.
 */
static bool may_pass_singly(const struct pv_packet_sender *sender, int error)
{
	return error == ENOBUFS ? sender->bypass : error == EINVAL || error == ENOMEM;
}

uint16_t pv_packet_sender_send(struct pv_packet_sender *sender, size_t mtu,
			       struct rte_mbuf **frames, uint16_t n, bool *joined)
{
	const unsigned int pause = __atomic_load_n(&sender->pause, __ATOMIC_RELAXED);
	unsigned int sent = 0, at = 0, count = 0, next = 0;
	struct iovec bytes[PV_BURST];
	struct messages messages;

	for (; count < PV_MIN(n, PV_BURST) && rte_pktmbuf_linearize(frames[count]) == 0; count++)
		bytes[count] = (struct iovec){ rte_pktmbuf_mtod(frames[count], void *),
					       frames[count]->data_len };
	if (pause != 0)
		__atomic_store_n(&sender->pause, pause - 1, __ATOMIC_RELAXED);
	compose(&messages, sender, sender->coalesces && pause == 0, mtu, bytes, count);
	while (next < messages.count) {
		int taken = sendmmsg(sender->fd, messages.list + next, messages.count - next, 0);

		if (taken < 0 && messages.n_frames[next] > 1 && may_pass_singly(sender, errno)) {
			__atomic_store_n(&sender->pause, PAUSE_BURSTS, __ATOMIC_RELAXED);
			compose(&messages, sender, false, mtu, bytes + at, count - at);
			next = 0;
			continue;
		}
		if (taken < 0 && errno != EMSGSIZE && errno != ENOBUFS)
			break;
		if (taken <= 0)
			at += messages.n_frames[next++];
		for (; taken > 0; taken--, next++) {
			*joined |= messages.n_frames[next] > 1;
			for (unsigned int i = 0; i < messages.n_frames[next]; i++, sent++, at++)
				PV_SWAP(frames[sent], frames[at]);
		}
	}
	rte_pktmbuf_free_bulk(frames, sent);
	return (uint16_t)sent;
}
