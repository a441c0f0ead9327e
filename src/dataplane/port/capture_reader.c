/* SPDX-License-Identifier: BSD-3-Clause */
/* The port that turns the records of a capture file into received frames. */
#include "dataplane/net/inet.h"
#include "dataplane/port/capture_port.h"

/*
 * Fills in an IP length of 0 from the captured length. A host that leaves segmentation to its NIC
 * may leave the length to it too, and a capture on that host then shows 0. Any other packet with a
 * length of 0 is left to be dropped.
 */
static void mend_length(uint8_t *ip, size_t len, bool cut, uint16_t type)
{
	const size_t full_len = len + cut; /* a cut packet must still look truncated */
	struct pv_ipv4 *ipv4 = (struct pv_ipv4 *)ip;
	struct pv_ipv6 *ipv6 = (struct pv_ipv6 *)ip;

	if (type == RTE_ETHER_TYPE_IPV4 && len >= sizeof(*ipv4) && pv_get16(&ipv4->len) == 0 &&
	    len >= (size_t)(ipv4->version_ihl & 0x0f) * 4) {
		pv_put16(&ipv4->len, (uint16_t)full_len);
		pv_ipv4_set_checksum(ipv4);
	} else if (type == RTE_ETHER_TYPE_IPV6 && len >= sizeof(*ipv6) + sizeof(struct pv_udp) &&
		   pv_get16(&ipv6->payload_len) == 0 &&
		   (ipv6->protocol == IPPROTO_TCP || ipv6->protocol == IPPROTO_UDP)) {
		pv_put16(&ipv6->payload_len, (uint16_t)(full_len - sizeof(*ipv6)));
	}
}

/*
 * Copies the next record into @frame. If the record is too short the frame stays empty, and if it
 * is too long it is cut. The worker then drops either with the right reason.
 */
static void fill_frame(struct pv_capture_reader *reader, struct rte_mbuf *frame)
{
	const struct pv_capture_record *record = &reader->next;
	uint8_t *out = rte_pktmbuf_mtod(frame, uint8_t *);
	struct pv_span contents = record->bytes;
	size_t at = 0, len;
	uint16_t type = 0;

	if (!reader->keep_framing || record->link_type != PV_LINK_TYPE_ETHERNET) {
		const struct pv_mac none = { { 0 } };

		if (!pv_capture_contents(record, &contents, &type))
			return;
		if (reader->unread_framing == NULL)
			reader->unread_framing = pv_unread_framing(type);
		at = pv_framing_write(out, &none, &none, 0, type);
	}
	len = PV_MIN(contents.len, rte_pktmbuf_tailroom(frame) - at);
	memcpy(out + at, contents.data, len);
	if (!reader->keep_framing)
		mend_length(out + at, len, record->cut, type);
	frame->data_len = (uint16_t)(at + len);
	frame->pkt_len = frame->data_len;
}

/* Reads reader->next unless it is there already. Returns false at the end of the file. */
static bool peek(struct pv_capture_reader *reader)
{
	if (!reader->has_next && !reader->ended) {
		reader->has_next = pv_capture_file_next(reader->file, &reader->next);
		reader->ended = !reader->has_next;
		if (reader->has_next && reader->pace != NULL)
			reader->next.time_ns =
				reader->start_ns + pv_pace_next(reader->pace, reader->next.time_ns);
	}
	return !reader->ended;
}

static uint16_t reader_receive(struct pv_port *port, struct rte_mbuf **frames, uint16_t n)
{
	struct pv_capture_reader *reader = (struct pv_capture_reader *)port;
	uint16_t count = 0;

	for (; count < n && peek(reader); count++, reader->has_next = false) {
		const uint64_t time_ns = reader->next.time_ns;

		if (reader->keep_time) {
			if (count > 0 && time_ns != reader->now_ns)
				break;
			if (reader->now_ns < reader->pause_ns && reader->pause_ns < time_ns) {
				reader->now_ns = reader->pause_ns;
				break;
			}
			reader->now_ns = time_ns;
		}
		frames[count] = rte_pktmbuf_alloc(reader->pool);
		if (frames[count] == NULL)
			break;
		fill_frame(reader, frames[count]);
		if (reader->watch != NULL)
			reader->watch(reader->context, &reader->next, frames[count]);
	}
	if (!reader->keep_time)
		reader->now_ns = pv_clock_ns(CLOCK_REALTIME);
	return count;
}

int pv_capture_reader_open(struct pv_capture_reader *reader, const char *path,
			   struct pv_error *error)
{
	*reader = (struct pv_capture_reader){ .port.receive = reader_receive,
					      .file = pv_capture_file_open(path, error) };
	return reader->file != NULL ? 0 : -EINVAL;
}
