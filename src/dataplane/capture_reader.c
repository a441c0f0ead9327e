/* SPDX-License-Identifier: BSD-3-Clause */
#include <pcap/pcap.h>
#include <pcap/sll.h>
#include <rte_ether.h>

#include "bytes.h"
#include "capture.h"
#include "stamp.h"

#define BY_VERSION SIZE_MAX
#define ETHER_TYPE_NONE 0

/* Where a link type keeps its EtherType. Without one, the IP version tells. */
static const struct link_layer {
	int type;
	size_t header_len;
	size_t type_offset;
} link_layers[] = {
	{ DLT_EN10MB, RTE_ETHER_HDR_LEN, offsetof(struct rte_ether_hdr, ether_type) },
	{ DLT_LINUX_SLL, SLL_HDR_LEN, offsetof(struct sll_header, sll_protocol) },
	{ DLT_LINUX_SLL2, SLL2_HDR_LEN, offsetof(struct sll2_header, sll2_protocol) },
	{ DLT_RAW, 0, BY_VERSION },
	{ DLT_IPV4, 0, BY_VERSION },
	{ DLT_IPV6, 0, BY_VERSION },
	{ DLT_NULL, 4, BY_VERSION },
	{ DLT_LOOP, 4, BY_VERSION },
};

static const struct link_layer *find_link_layer(int type)
{
	for (size_t i = 0; i < PV_COUNT(link_layers); i++)
		if (link_layers[i].type == type)
			return &link_layers[i];
	return NULL;
}

static bool is_vlan(uint16_t type)
{
	return type == RTE_ETHER_TYPE_VLAN || type == RTE_ETHER_TYPE_QINQ ||
	       type == RTE_ETHER_TYPE_QINQ1;
}

/* Moves @packet past its link layer and VLAN tags. Returns false if it ends inside them. */
static bool skip_link_layer(const struct link_layer *layer, struct pv_span *packet, uint16_t *type)
{
	size_t at = layer->header_len;

	if (packet->len <= at)
		return false;
	if (layer->type_offset != BY_VERSION)
		*type = pv_get16((const pv_be16 *)(packet->data + layer->type_offset));
	else if (packet->data[at] >> 4 == 4)
		*type = RTE_ETHER_TYPE_IPV4;
	else
		*type = packet->data[at] >> 4 == 6 ? RTE_ETHER_TYPE_IPV6 : ETHER_TYPE_NONE;
	for (; is_vlan(*type); at += RTE_VLAN_HLEN) {
		if (packet->len < at + RTE_VLAN_HLEN)
			return false;
		*type = pv_get16((const pv_be16 *)(packet->data + at + 2));
	}
	*packet = (struct pv_span){ packet->data + at, packet->len - at };
	return true;
}

/* What is too short stays empty, and what is too long is cut. The worker counts both by name. */
static void fill_frame(const struct pv_capture_reader *reader, struct rte_mbuf *frame)
{
	struct pv_span packet = { reader->next_bytes, reader->next->caplen };
	struct rte_ether_hdr *ether = rte_pktmbuf_mtod(frame, struct rte_ether_hdr *);
	uint16_t type;

	if (reader->keep_framing && reader->link_type == DLT_EN10MB) {
		frame->data_len = (uint16_t)PV_MIN(packet.len, rte_pktmbuf_tailroom(frame));
		frame->pkt_len = frame->data_len;
		memcpy(ether, packet.data, frame->data_len);
		return;
	}
	if (!skip_link_layer(find_link_layer(reader->link_type), &packet, &type))
		return;
	packet.len = PV_MIN(packet.len, rte_pktmbuf_tailroom(frame) - sizeof(*ether));
	*ether = (struct rte_ether_hdr){ .ether_type = rte_cpu_to_be_16(type) };
	memcpy(ether + 1, packet.data, packet.len);
	frame->data_len = (uint16_t)(sizeof(*ether) + packet.len);
	frame->pkt_len = frame->data_len;
}

/* Makes sure of reader->next, unless the file has ended. */
static bool peek(struct pv_capture_reader *reader)
{
	if (reader->next == NULL && !reader->ended) {
		reader->status = pcap_next_ex(reader->pcap, &reader->next, &reader->next_bytes);
		reader->ended = reader->status != 1;
	}
	return !reader->ended;
}

static uint64_t time_of(const struct pcap_pkthdr *record)
{
	/* Classic pcap has unsigned seconds, which libpcap widens as signed after 2038. */
	return (uint32_t)record->ts.tv_sec * PV_NS_PER_S +
	       (uint32_t)record->ts.tv_usec * PV_NS_PER_US;
}

static uint16_t reader_receive(struct pv_port *port, struct rte_mbuf **frames, uint16_t n)
{
	struct pv_capture_reader *reader = (struct pv_capture_reader *)port;
	uint16_t count = 0;

	for (; count < n && peek(reader); count++, reader->next = NULL) {
		if (reader->keep_time) {
			if (count > 0 && time_of(reader->next) != reader->now_ns)
				break;
			if (reader->now_ns < reader->pause_ns &&
			    reader->pause_ns < time_of(reader->next)) {
				reader->now_ns = reader->pause_ns;
				break;
			}
			reader->now_ns = time_of(reader->next);
		}
		frames[count] = rte_pktmbuf_alloc(reader->pool);
		if (frames[count] == NULL)
			break;
		fill_frame(reader, frames[count]);
	}
	if (!reader->keep_time)
		reader->now_ns = pv_clock_ns(CLOCK_REALTIME);
	return count;
}

int pv_capture_reader_open(struct pv_capture_reader *reader, const char *path,
			   struct pv_error *error)
{
	FILE *stream = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
	char reason[PCAP_ERRBUF_SIZE];

	*reader = (struct pv_capture_reader){ .port.receive = reader_receive, .path = path };
	if (stream == NULL)
		return pv_fail(error, EIO, "%s: cannot read it: %s", path, strerror(errno));
	reader->pcap = pcap_fopen_offline(stream, reason);
	if (reader->pcap == NULL) {
		fclose(stream);
		return pv_fail(error, EINVAL, "%s: this is not a pcap or pcapng file: %s", path,
			       reason);
	}
	reader->link_type = pcap_datalink(reader->pcap);
	if (find_link_layer(reader->link_type) == NULL)
		return pv_fail(
			error, ENOTSUP,
			"%s: cannot read the link type '%s'; capture Ethernet, Linux cooked, "
			"raw IP or loopback",
			path, pcap_datalink_val_to_description_or_dlt(reader->link_type));
	return 0;
}

int pv_capture_reader_result(const struct pv_capture_reader *reader, struct pv_error *error)
{
	if (reader->status != PCAP_ERROR)
		return 0;
	if (feof(pcap_file(reader->pcap))) {
		pv_error_set(error, "%s: the file ends inside a packet; those before it were read",
			     reader->path);
		return 1;
	}
	return pv_fail(error, EIO, "%s: cannot read on: %s", reader->path,
		       pcap_geterr(reader->pcap));
}

void pv_capture_reader_close(struct pv_capture_reader *reader)
{
	if (reader->pcap != NULL)
		pcap_close(reader->pcap);
	reader->pcap = NULL;
}
