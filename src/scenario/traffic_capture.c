/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Puts a capture's packets on a clock that starts at 0 and never goes back, and hashes their flows.
 */
#include <inttypes.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>

#include "scenario/traffic_capture.h"

/* A longer step of the time, back or ahead, is a break in the recording or a step of its clock. */
#define MAX_REORDERING_NS PV_NS_PER_S
#define MAX_GAP_NS (60 * PV_NS_PER_S)
#define BREAK_NS PV_NS_PER_S

static void advance(struct pv_sim_capture *capture, uint64_t time_ns)
{
	if (capture->n_packets++ == 0)
		capture->latest_ns = time_ns;
	if (time_ns + MAX_REORDERING_NS < capture->latest_ns ||
	    time_ns > capture->latest_ns + MAX_GAP_NS) {
		capture->n_breaks++;
		capture->at_ns += BREAK_NS;
	} else if (time_ns < capture->latest_ns) {
		capture->n_early++;
		return;
	} else {
		capture->at_ns += time_ns - capture->latest_ns;
	}
	capture->latest_ns = time_ns;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash ^= value;
	return pv_splitmix64(&hash);
}

/* Hashes the addresses, and for the flow also the protocol and ports, as a gateway does. */
static void classify(uint64_t key, struct pv_span ip, struct pv_sim_captured *packet)
{
	const bool ipv6 = ip.data[0] >> 4 == 6;
	const size_t header_len = ipv6 ? sizeof(struct ip6_hdr) : (size_t)(ip.data[0] & 0x0f) * 4;
	const size_t first = ipv6 ? offsetof(struct ip6_hdr, ip6_src) : offsetof(struct ip, ip_src);
	const uint8_t protocol =
		ip.data[ipv6 ? offsetof(struct ip6_hdr, ip6_nxt) : offsetof(struct ip, ip_p)];
	const bool fragment =
		!ipv6 && (pv_get16((const pv_be16 *)(ip.data + offsetof(struct ip, ip_off))) &
			  (IP_MF | IP_OFFMASK)) != 0;
	uint64_t ports = 0;

	packet->hosts = key;
	for (size_t at = first; at < (ipv6 ? sizeof(struct ip6_hdr) : sizeof(struct ip)); at += 8)
		packet->hosts = mix(packet->hosts, pv_load(ip.data + at, 8));
	if ((protocol == IPPROTO_TCP || protocol == IPPROTO_UDP || protocol == IPPROTO_SCTP) &&
	    !fragment && PV_MIN(ip.len, packet->len) >= header_len + 4)
		ports = pv_load(ip.data + header_len, 4);
	packet->flow = (uint16_t)mix(packet->hosts, ports << 8 | protocol);
}

bool pv_sim_capture_next(struct pv_sim_capture *capture, struct pv_sim_captured *packet)
{
	struct pv_capture_record record;
	struct pv_span ip;

	while (pv_capture_file_next(capture->file, &record)) {
		packet->len = (uint32_t)pv_capture_ip(&record, &ip);
		if (packet->len == 0) {
			capture->n_not_ip++;
			continue;
		}
		advance(capture, record.time_ns);
		packet->at_ns = capture->at_ns;
		classify(capture->key, ip, packet);
		return true;
	}
	return false;
}

int pv_sim_capture_report(const struct pv_sim_capture *capture, const char *path,
			  struct pv_sim_map *map, struct pv_error *error)
{
	struct pv_error why;
	int ret = pv_capture_file_result(capture->file, &why);

	if (ret < 0)
		return pv_fail(error, EIO, "%s", why.message);
	if (capture->n_packets == 0)
		return pv_fail(error, EINVAL, "%s has no IP packet%s%s; take another", path,
			       ret > 0 ? ": " : "", ret > 0 ? why.message : "");
	if (ret > 0)
		ret = pv_sim_map_note(map, error, "The capture is read only in part: %s.",
				      why.message);
	if (ret == 0 && capture->n_not_ip != 0)
		ret = pv_sim_map_note(map, error,
				      "Frames of the capture that hold no valid IP packet are left "
				      "out (%" PRIu64 " in all).",
				      capture->n_not_ip);
	if (ret == 0 && capture->n_early != 0)
		ret = pv_sim_map_note(map, error,
				      "Packets whose time is before that of an earlier one in the "
				      "capture follow it at once (%" PRIu64 " in all).",
				      capture->n_early);
	if (ret == 0 && capture->n_breaks != 0)
		ret = pv_sim_map_note(
			map, error,
			"Where the capture's time leaps back, or ahead by over a minute, "
			"the traffic pauses for 1 s (%" PRIu64 " in all).",
			capture->n_breaks);
	return ret;
}
