/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Sets up packet sockets with TPACKET_V2 rings, and reads them. Linux puts the start of a frame
 * that is too long for a slot into the ring, and queues the whole frame on the socket, so frames
 * keep their order and the slots can stay small.
 */
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "dataplane/port/offload.h"
#include "dataplane/port/packet_ring.h"

/* The most that Linux puts into a slot in front of the frame. */
#define SLOT_HEADER_LEN 96U
#define SOCKET_BUFFER_LEN (4 << 20)
#define MAC_ADDRESSES_LEN (2 * sizeof(struct pv_mac))

/* The VLAN tag that Linux has taken out of a frame. */
struct tag {
	uint16_t type; /* 0 if there was none */
	uint16_t control;
};

struct pv_packet_ring {
	int fd;
	uint8_t *slots; /* NULL until they are mapped */
	size_t slot_len;
	size_t n_slots;
	size_t head;
	/* The worker writes these and the collector reads them, both with atomics. */
	struct pv_ring_losses losses; /* not yet collected */
	uint64_t emptied;	      /* how many slots have gone back to Linux */

	/* These are the collector's, as of its last call. */
	uint64_t filled;
	uint64_t emptied_before;

	/* The long frame that is being cut. */
	struct pv_segmenter segmenter;
	struct tag tag;
	uint8_t frame[PV_OFFLOAD_MAX_LEN];
};

static int set_option(int fd, int option, int value)
{
	return setsockopt(fd, SOL_PACKET, option, &value, sizeof(value));
}

void pv_socket_enlarge(int fd, int buffer)
{
	const int len = SOCKET_BUFFER_LEN;

	if (setsockopt(fd, SOL_SOCKET, buffer == SO_RCVBUF ? SO_RCVBUFFORCE : SO_SNDBUFFORCE, &len,
		       sizeof(len)) < 0)
		setsockopt(fd, SOL_SOCKET, buffer, &len, sizeof(len));
}

/* Lets a socket hear the frames that come in if @listening, and never those that the host sends. */
static int set_filter(int fd, bool listening)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, SKF_AD_OFF + SKF_AD_PKTTYPE),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PACKET_OUTGOING, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, listening ? UINT32_MAX : 0),
		BPF_STMT(BPF_RET | BPF_K, 0),
	};
	const struct sock_fprog program = { PV_COUNT(code), code };

	return setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program));
}

/* Makes and maps the slots. They fill their blocks exactly, and so are adjacent. */
static int map_slots(struct pv_packet_ring *ring, size_t frame_len, unsigned int slots)
{
	const size_t page_len = (size_t)sysconf(_SC_PAGESIZE);
	const size_t slot_len = rte_align64pow2(SLOT_HEADER_LEN + frame_len);
	const size_t block_len = PV_MAX(slot_len, page_len);
	const size_t len = PV_ROUND_UP(slots * slot_len, block_len);
	const struct tpacket_req request = { .tp_block_size = (unsigned int)block_len,
					     .tp_block_nr = (unsigned int)(len / block_len),
					     .tp_frame_size = (unsigned int)slot_len,
					     .tp_frame_nr = (unsigned int)(len / slot_len) };
	void *memory;

	if (setsockopt(ring->fd, SOL_PACKET, PACKET_RX_RING, &request, sizeof(request)) < 0)
		return -1;
	memory = mmap(NULL, len, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	if (memory == MAP_FAILED)
		return -1;
	ring->slots = memory;
	ring->slot_len = slot_len;
	ring->n_slots = request.tp_frame_nr;
	return 0;
}

/* Opens the socket of a zeroed @ring, which as yet hears nothing. Returns -1 and sets errno. */
static int open_socket(struct pv_packet_ring *ring, unsigned int if_index, size_t frame_len,
		       unsigned int slots)
{
	const struct sockaddr_ll address = { .sll_family = AF_PACKET,
					     .sll_protocol = htons(ETH_P_ALL),
					     .sll_ifindex = (int)if_index };

	ring->fd = socket(AF_PACKET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (ring->fd < 0 || set_option(ring->fd, PACKET_VERSION, TPACKET_V2) < 0 ||
	    set_option(ring->fd, PACKET_VNET_HDR, 1) < 0 ||
	    set_option(ring->fd, PACKET_COPY_THRESH, 1) < 0 || set_filter(ring->fd, false) < 0 ||
	    map_slots(ring, frame_len, slots) < 0)
		return -1;
	/* This saves Linux a copy, but has no effect on a fanout group, so the filter is needed. */
	set_option(ring->fd, PACKET_IGNORE_OUTGOING, 1);
	pv_socket_enlarge(ring->fd, SO_RCVBUF);
	return bind(ring->fd, (const struct sockaddr *)&address, sizeof(address));
}

/*
 * Puts the rings into a fanout group whose id Linux chooses. The group does not reassemble
 * fragments, which would make packets that no path can carry. Returns -1 and sets errno.
 */
static int form_group(struct pv_packet_ring **rings, unsigned int count)
{
	int group = (PACKET_FANOUT_HASH | PACKET_FANOUT_FLAG_UNIQUEID) << 16;
	socklen_t len = sizeof(group);

	if (set_option(rings[0]->fd, PACKET_FANOUT, group) < 0 ||
	    getsockopt(rings[0]->fd, SOL_PACKET, PACKET_FANOUT, &group, &len) < 0)
		return -1;
	for (unsigned int i = 1; i < count; i++)
		if (set_option(rings[i]->fd, PACKET_FANOUT,
			       PACKET_FANOUT_HASH << 16 | (group & UINT16_MAX)) < 0)
			return -1;
	return 0;
}

int pv_packet_rings_open(struct pv_packet_ring **rings, unsigned int count, unsigned int if_index,
			 size_t frame_len, unsigned int slots, struct pv_error *error)
{
	unsigned int made = 0;
	int ret = 0;

	for (; ret == 0 && made < count; made++) {
		rings[made] = calloc(1, sizeof(*rings[made]));
		ret = rings[made] != NULL ? open_socket(rings[made], if_index, frame_len, slots)
					  : -1;
	}
	if (ret == 0 && count > 1)
		ret = form_group(rings, count);
	/* Before the group was complete, each socket would have heard every frame. */
	for (unsigned int i = 0; ret == 0 && i < count; i++)
		ret = set_filter(rings[i]->fd, true);
	if (ret == 0)
		return 0;
	ret = -errno;
	pv_error_set(error, "cannot set up a packet socket with a ring of %u frames: %s%s", slots,
		     strerror(-ret), ret == -ENOMEM ? "; free some memory, or lower framecnt" : "");
	while (made > 0)
		pv_packet_ring_close(rings[--made]);
	return ret;
}

void pv_packet_ring_close(struct pv_packet_ring *ring)
{
	if (ring == NULL)
		return;
	if (ring->slots != NULL)
		munmap(ring->slots, ring->n_slots * ring->slot_len);
	if (ring->fd >= 0)
		close(ring->fd);
	free(ring);
}

/*
 * Linux has one count for the frames that found the ring full and for the long frames that a
 * virtio_net_hdr cannot describe, such as SCTP's. If the ring cannot have been full since the last
 * call, the frames were of the second kind.
 */
void pv_packet_ring_collect(struct pv_packet_ring *ring, struct pv_ring_losses *losses)
{
	const uint64_t emptied = __atomic_load_n(&ring->emptied, __ATOMIC_ACQUIRE);
	struct tpacket_stats stats;
	socklen_t len = sizeof(stats);

	if (getsockopt(ring->fd, SOL_PACKET, PACKET_STATISTICS, &stats, &len) == 0) {
		ring->filled += stats.tp_packets - stats.tp_drops;
		if (ring->filled - ring->emptied_before < ring->n_slots / 2)
			losses->uncut += stats.tp_drops;
		else
			losses->overflowed += stats.tp_drops;
		ring->emptied_before = emptied;
	}
	losses->overflowed += __atomic_exchange_n(&ring->losses.overflowed, 0, __ATOMIC_RELAXED);
	losses->uncut += __atomic_exchange_n(&ring->losses.uncut, 0, __ATOMIC_RELAXED);
}

/* Reads the next frame that is queued on the socket into ring->frame. Returns false if none is. */
static bool read_long_frame(struct pv_packet_ring *ring)
{
	struct virtio_net_hdr again; /* the slot has this header too */
	struct iovec parts[] = { { &again, sizeof(again) }, { ring->frame, sizeof(ring->frame) } };

	/* A socket reports once that its interface has been down, in place of a frame. */
	while (readv(ring->fd, parts, PV_COUNT(parts)) < 0)
		if (errno != ENETDOWN && errno != EINTR)
			return false;
	return true;
}

/*
 * Takes the frame of a filled @slot. An ordinary frame is written to @out, and its length is
 * returned. The result is 0 for a frame that is lost, or that ring->segmenter is now to cut.
 */
static size_t take_slot(struct pv_packet_ring *ring, const struct tpacket2_hdr *slot, uint8_t *out,
			size_t room)
{
	const uint8_t *frame = (const uint8_t *)slot + slot->tp_mac;
	const size_t len = slot->tp_len;
	struct virtio_net_hdr todo;

	memcpy(&todo, frame - sizeof(todo), sizeof(todo));
	ring->tag = (struct tag){ (slot->tp_status & TP_STATUS_VLAN_VALID) != 0 ? slot->tp_vlan_tpid
										: 0,
				  slot->tp_vlan_tci };
	if (slot->tp_snaplen < len) {
		if ((slot->tp_status & TP_STATUS_COPY) == 0 || !read_long_frame(ring)) {
			__atomic_fetch_add(&ring->losses.overflowed, 1, __ATOMIC_RELAXED);
			return 0;
		}
		frame = ring->frame;
	}
	if (todo.gso_type == VIRTIO_NET_HDR_GSO_NONE) {
		memcpy(out, frame, PV_MIN(len, room));
		if (len <= room)
			pv_offload_finish(out, len, &todo);
		return PV_MIN(len, room);
	}
	/* The slot goes back to Linux before the last segment is made. */
	if (frame != ring->frame && len <= sizeof(ring->frame))
		memcpy(ring->frame, frame, len);
	if (len > sizeof(ring->frame) ||
	    !pv_segmenter_start(&ring->segmenter, ring->frame, len, &todo))
		__atomic_fetch_add(&ring->losses.uncut, 1, __ATOMIC_RELAXED);
	return 0;
}

/* Sets the length of a filled @frame, and puts @tag back behind its MAC addresses. */
static void complete(struct rte_mbuf *frame, size_t len, struct tag tag)
{
	if (tag.type != 0 && len >= MAC_ADDRESSES_LEN) {
		uint8_t *start = rte_pktmbuf_mtod(frame, uint8_t *) - RTE_VLAN_HLEN;

		memmove(start, start + RTE_VLAN_HLEN, MAC_ADDRESSES_LEN);
		pv_put16((pv_be16 *)(start + MAC_ADDRESSES_LEN), tag.type);
		pv_put16((pv_be16 *)(start + MAC_ADDRESSES_LEN) + 1, tag.control);
		frame->data_off -= RTE_VLAN_HLEN;
		len += RTE_VLAN_HLEN;
	}
	frame->data_len = (uint16_t)len;
	frame->pkt_len = (uint32_t)len;
}

static struct tpacket2_hdr *slot_at(const struct pv_packet_ring *ring, size_t index)
{
	return (void *)(ring->slots + index * ring->slot_len);
}

static bool is_filled(const struct tpacket2_hdr *slot)
{
	return (__atomic_load_n(&slot->tp_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER) != 0;
}

bool pv_packet_ring_has(const struct pv_packet_ring *ring, uint16_t n)
{
	return pv_segmenter_has_more(&ring->segmenter) ||
	       is_filled(slot_at(ring, (ring->head + n - 1) % ring->n_slots));
}

uint16_t pv_packet_ring_receive(struct pv_packet_ring *ring, struct rte_mempool *pool,
				struct rte_mbuf **frames, uint16_t n)
{
	uint16_t count = 0;

	/* Lost frames take turns too, so that a flood of them cannot hold the worker here. */
	for (uint16_t turn = 0; turn < n; turn++) {
		struct tpacket2_hdr *slot = slot_at(ring, ring->head);
		const bool cutting = pv_segmenter_has_more(&ring->segmenter);
		struct rte_mbuf *frame;
		size_t len = 0, room;
		uint8_t *out;

		if (!cutting && !is_filled(slot))
			break;
		frame = rte_pktmbuf_alloc(pool);
		if (frame == NULL)
			break;
		out = rte_pktmbuf_mtod(frame, uint8_t *);
		room = rte_pktmbuf_tailroom(frame);
		if (!cutting) {
			len = take_slot(ring, slot, out, room);
			__atomic_store_n(&slot->tp_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
			__atomic_store_n(&ring->emptied, ring->emptied + 1, __ATOMIC_RELEASE);
			ring->head = ring->head + 1 < ring->n_slots ? ring->head + 1 : 0;
		}
		if (pv_segmenter_has_more(&ring->segmenter))
			len = pv_segmenter_next(&ring->segmenter, out, room);
		if (len == 0) {
			rte_pktmbuf_free(frame);
			continue;
		}
		complete(frame, len, ring->tag);
		frames[count++] = frame;
	}
	return count;
}
