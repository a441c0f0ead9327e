/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Checks the form of each kind of payload, so that none has room for bytes that nothing inspects.
 */
#include "dataplane/service/classify.h"
#include "core/confirm_sender.h"
#include "dataplane/net/forwarding.h"
#include "inband/probe.h"

static enum pv_verdict classify_ip(struct pv_span payload)
{
	/* Such a LAN has the header checksum verified, which the comparison later leaves out. */
	static const struct pv_lan_config any_lan = { .decrement_ttl = true };
	struct pv_ip ip;
	enum pv_verdict verdict = PV_DROP_NOT_IP;

	if (payload.len != 0 && (payload.data[0] >> 4 == 4 || payload.data[0] >> 4 == 6))
		verdict =
			pv_ip_read(payload.data, payload.len, pv_ether_type_of(payload.data), &ip);
	if (verdict != PV_FORWARD)
		return verdict;
	if (ip.len != payload.len)
		return ip.len < payload.len ? PV_DROP_SERVICE_UNFIT : PV_DROP_TRUNCATED;
	/* A distant host must not speak on the link between the router and the appliance. */
	verdict = pv_forwarding_check(&any_lan, payload, &ip);
	return verdict == PV_FORWARD ? PV_TO_APPLIANCE : verdict;
}

/* Returns whether @payload is a tagged probe, followed by nothing but zeros. */
static bool is_padded_probe(struct pv_span payload)
{
	const struct pv_tagged_probe *probe = (const struct pv_tagged_probe *)payload.data;
	uint8_t padding = 0;

	if (payload.len < sizeof(*probe) || pv_get16(&probe->len) != payload.len)
		return false;
	for (size_t at = sizeof(*probe); at < payload.len; at++)
		padding |= payload.data[at];
	return padding == 0;
}

static bool is_probe(struct pv_span payload)
{
	switch (payload.len != 0 ? payload.data[0] : 0) {
	case PV_PROBE_QUESTION:
	case PV_PROBE_ANSWER:
	case PV_PROBE_REPORT:
		return payload.len == sizeof(struct pv_probe) ||
		       (payload.len == sizeof(struct pv_tagged_probe) && is_padded_probe(payload));
	case PV_PROBE_SIZE:
	case PV_PROBE_SIZE_ANSWER:
		return is_padded_probe(payload);
	default:
		return false;
	}
}

/* Returns whether @payload is a list of receipts for packets that were sent lately. */
static bool is_confirmation(const struct pv_snapshot *snapshot, const struct pv_header *header,
			    struct pv_span payload, uint64_t now_ns)
{
	const struct pv_timing *timing = &snapshot->settings.timing;
	const struct pv_params params = { .protocol = snapshot->protocols[header->protocol],
					  .hops = header->hops };
	const size_t len = sizeof(struct pv_receipt) + params.protocol->format.receipt_len(&params);
	/* A receipt may have waited at its gateway, for up to the greatest confirm_delay. */
	const uint64_t oldest = pv_stamp_at(pv_time_before(
		now_ns, 2 * (timing->lifetime_ns + timing->skew_ns) + PV_MAX_CONFIRM_DELAY_NS));
	const uint64_t newest = pv_stamp_at(now_ns + 2 * timing->skew_ns);

	if (payload.len == 0 || payload.len % len != 0)
		return false;
	for (size_t at = 0; at < payload.len; at += len) {
		const struct pv_receipt *receipt = (const struct pv_receipt *)(payload.data + at);

		if (receipt->flags & ~PV_RECEIPT_FAILED || pv_get64(&receipt->stamp) < oldest ||
		    pv_get64(&receipt->stamp) > newest)
			return false;
	}
	return true;
}

enum pv_verdict pv_service_classify(const struct pv_snapshot *snapshot,
				    const struct pv_packet *packet, size_t mtu, uint64_t now_ns)
{
	const struct pv_header *header = (const struct pv_header *)packet->data;
	const struct pv_protocol *protocol = snapshot->protocols[header->protocol];
	const struct pv_span payload = pv_packet_payload(packet);
	bool fits;

	if (protocol == NULL || !protocol->binds_payload)
		return PV_DROP_REFUSED;
	/* Probes keep to the appliance's MTU too, so that the gateways find the path's. */
	if (payload.len > mtu && header->kind != PV_KIND_CONFIRMATION)
		return PV_DROP_TOO_BIG;
	switch (header->kind) {
	case PV_KIND_DATA:
		if (!pv_payload_is_trial(payload))
			return classify_ip(payload);
		fits = is_padded_probe(payload);
		break;
	case PV_KIND_PROBE:
		fits = is_probe(payload);
		break;
	case PV_KIND_CONFIRMATION:
		fits = is_confirmation(snapshot, header, payload, now_ns);
		break;
	default:
		fits = true; /* the protocol has checked each field of an error */
		break;
	}
	return fits ? PV_FORWARD : PV_DROP_SERVICE_UNFIT;
}
