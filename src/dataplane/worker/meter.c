/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells from a packet and its verdict which count of the evidence it belongs to. */
#include "dataplane/worker/meter.h"

/* What a packet is counted as. */
struct sample {
	enum pv_outcome outcome;
	const struct pv_session *session; /* NULL unless it is known, and ends at this node */
	bool outbound;			  /* this node is the packet's sender */
	struct pv_span ip;
	struct pv_packet_id id;
};

/* A packet counts in the interval of its stamp, which is the same one at all nodes of its path. */
PV_INLINE void count(struct pv_meter *meter, const struct sample *sample, uint64_t now_ns)
{
	const struct pv_generation *generation = meter->generation;
	const uint8_t *ip = sample->ip.data;
	const bool ipv6 = sample->ip.len >= sizeof(struct pv_ipv6) && ip[0] >> 4 == 6;
	const uint64_t time_ms =
		(sample->id.stamp != 0 ? pv_stamp_time(sample->id.stamp) : now_ns) / PV_NS_PER_MS;
	struct pv_tally_key key = { .leg = sample->id.leg,
				    .interval = time_ms / generation->interval_ms,
				    .generation = generation->number };

	if (sample->session != NULL) {
		memcpy(key.path, &sample->session->digest, sizeof(key.path));
		key.direction = (sample->session->hop == 0) == sample->outbound
					? PV_DIRECTION_FORWARD
					: PV_DIRECTION_REVERSE;
	}
	if (ipv6 || (sample->ip.len >= sizeof(struct pv_ipv4) && ip[0] >> 4 == 4)) {
		ip += ipv6 ? offsetof(struct pv_ipv6, source) : offsetof(struct pv_ipv4, source);
		key.from = 1 + pv_ranges_find(&generation->ranges, ip, ipv6);
		key.to = 1 + pv_ranges_find(&generation->ranges,
					    ip + (ipv6 ? PV_IPV6_LEN : PV_IPV4_LEN), ipv6);
	}
	pv_tally_count(meter->tally, &key, sample->session, sample->outcome, sample->ip.len);
}

/*
 * Reads the identifier of a packet that has its header. A packet of a group has no stamp of its
 * own. Only a protocol that can cross a service needs the leg, which is what joins a router's
 * counts.
 */
PV_INLINE void read_packet_id(struct sample *sample, const struct pv_protocol *protocol,
			      const struct pv_packet *packet, struct pv_window window)
{
	if (protocol == NULL || protocol->format.group_size != NULL ||
	    !pv_packet_read_id(protocol, packet, &sample->id))
		sample->id = (struct pv_packet_id){ .stamp = 0 };
	else if (!protocol->binds_payload)
		sample->id.leg = (struct pv_leg_id){ { 0, 0 } };
	if (pv_window_check(window, sample->id.stamp) != PV_FORWARD)
		sample->id.stamp = 0;
}

/* Describes a packet that the protocol has delivered. Its header is still in its headroom. */
PV_INLINE void describe_delivered(struct sample *sample, const struct pv_links *links,
				  const struct pv_snapshot *snapshot,
				  const struct pv_packet *packet, struct pv_window window)
{
	const struct pv_session *session = packet->session;
	const struct pv_packet whole = { .data = packet->data - session->header_len,
					 .len = packet->len + session->header_len };

	if (pv_lan_admit(&links->lan, snapshot, packet) == PV_DELIVER)
		sample->outcome = PV_OUTCOME_VALIDATED;
	sample->session = session;
	read_packet_id(sample, session->protocol, &whole, window);
}

/* Describes a packet that is forwarded or dropped. Returns false if it is not to be counted. */
PV_INLINE bool describe_other(struct sample *sample, const struct pv_links *links,
			      const struct pv_snapshot *snapshot, const struct pv_packet *packet,
			      struct pv_window window)
{
	const struct pv_header *header = (const struct pv_header *)packet->data;
	const bool forwarded = packet->verdict == PV_FORWARD;

	if (packet->session != NULL && pv_session_ends_here(packet->session))
		sample->session = packet->session;
	/* What a sender has refused to wrap is still an IP packet, whose first byte is not 1. */
	if (packet->len < sizeof(*header) || header->version != PV_WIRE_VERSION) {
		sample->outbound = true;
		return sample->session != NULL;
	}
	if (header->kind != PV_KIND_DATA || (sample->session == NULL && links->service == NULL &&
					     (forwarded || pv_header_is_for_router(header))))
		return false;
	sample->ip = pv_packet_payload(packet);
	if (pv_payload_is_trial(sample->ip))
		return false;
	sample->outbound = forwarded;
	if (forwarded)
		sample->outcome = sample->session != NULL ? PV_OUTCOME_SENT : PV_OUTCOME_VALIDATED;
	read_packet_id(sample, snapshot->protocols[header->protocol], packet, window);
	return true;
}

void pv_meter_count(struct pv_meter *meter, const struct pv_links *links,
		    const struct pv_snapshot *snapshot, const struct pv_packet *packets,
		    unsigned int n, uint64_t now_ns)
{
	struct pv_window window = pv_window_at(&snapshot->settings.timing, now_ns);

	/* A packet may have waited for an appliance, for as long as it may travel. */
	window.oldest -= PV_MIN(window.oldest, pv_stamp_at(snapshot->settings.timing.lifetime_ns));
	for (const struct pv_packet *packet = packets; packet < packets + n; packet++) {
		struct sample sample = { .outcome = PV_OUTCOME_REFUSED,
					 .ip = { packet->data, packet->len } };

		/* A fragment that the gateway has made has no session, and was counted whole. */
		if (packet->verdict == PV_DELIVER && packet->session != NULL)
			describe_delivered(&sample, links, snapshot, packet, window);
		else if ((packet->verdict != PV_FORWARD &&
			  (packet->verdict < PV_DROP_FIRST || packet->verdict >= PV_VERDICTS)) ||
			 !describe_other(&sample, links, snapshot, packet, window))
			continue;
		count(meter, &sample, now_ns);
	}
}

void pv_meter_count_unrouted(struct pv_meter *meter, const struct pv_packet *packet,
			     enum pv_verdict verdict, uint64_t now_ns)
{
	const struct sample sample = { .outcome = PV_OUTCOME_REFUSED,
				       .session = packet->session,
				       .outbound = true,
				       .ip = { packet->data, packet->len } };

	if (verdict == PV_DROP_NO_ALLOWED_PATH || verdict == PV_DROP_NO_SESSION)
		count(meter, &sample, now_ns);
}
