/* SPDX-License-Identifier: BSD-3-Clause */
/* The verdicts that a worker gives to packets, with every reason for a drop. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Every reason for a drop: its constant, its counter's name and its meaning. The order is part of
 * the ABI, so a new reason goes at the end.
 */
/* clang-format off */
#define PV_DROP_REASONS(X) \
	X(TRUNCATED, "truncated", "the packet ends before its headers say it does") \
	X(NOT_IP, "not_ip", "what a gateway should carry is neither IPv4 nor IPv6") \
	X(BAD_IP, "bad_ip", "an IP or UDP header contradicts itself") \
	X(BAD_CHECKSUM, "bad_checksum", "the outer IP or UDP checksum is wrong") \
	X(NOT_PATHVAL, "not_pathval", "a frame on a link is a fragment, or not in the link's encapsulation") \
	X(UNKNOWN_LINK, "unknown_link", "the outer addresses and VLAN, or the egress interface, belong to no link of this node") \
	X(BAD_VERSION, "bad_version", "the header's version is not 1") \
	X(BAD_PROTOCOL, "bad_protocol", "the protocol is unknown, or this node does not serve it") \
	X(BAD_KIND, "bad_kind", "the protocol has no such kind of packet") \
	X(BAD_FLAGS, "bad_flags", "an unknown flag is set") \
	X(BAD_HOP, "bad_hop", "the hop index or path length is impossible at this node") \
	X(TOO_OLD, "too_old", "the stamp is older than the lifetime plus the skew") \
	X(TOO_NEW, "too_new", "the stamp is further in the future than the skew") \
	X(BAD_EPOCH, "bad_epoch", "the key epoch is not in use at this time") \
	X(WRONG_INGRESS, "wrong_ingress", "the packet came by another link than its path names") \
	X(HOP_EXPIRED, "hop_expired", "this node's consent to the path has run out") \
	X(BAD_PATH, "bad_path", "this node did not authorize the path") \
	X(BAD_PROOF, "bad_proof", "the proof for this hop does not verify") \
	X(UNKNOWN_SESSION, "unknown_session", "this node granted no such session") \
	X(BAD_END_PROOF, "bad_end_proof", "the end-to-end proof over path and payload does not verify") \
	X(REPLAYED, "replayed", "the packet has been here before") \
	X(REPLAY_FULL, "replay_full", "traffic is past the replay filter's configured rate") \
	X(STARTING, "starting", "the packet was sent, or would be stamped, before this gateway's start plus the skew") \
	X(BAD_FEEDBACK, "bad_feedback", "a confirmation or an error is malformed") \
	X(NO_ROUTE, "no_route", "no path serves the inner destination address") \
	X(BAD_SOURCE, "bad_source", "the peer may not use the inner source address") \
	X(SESSION_EXPIRED, "session_expired", "the session has no keys for the present epoch") \
	X(TOO_BIG, "too_big", "the packet does not fit the path or the link") \
	X(NO_HEADROOM, "no_headroom", "the buffer has no room for the header") \
	X(TX_FULL, "tx_full", "the port's transmit queue is full") \
	X(BAD_PAYLOAD, "bad_payload", "the payload does not match the hash that the proof covers") \
	X(BAD_HARDENER, "bad_hardener", "the packet does not show this node's consent, or was altered") \
	X(UNKNOWN_NODE, "unknown_node", "a node on the packet's path is not in the network file") \
	X(QUEUE_FULL, "queue_full", "there is no room for another packet to wait for a key, its group, its turn or its worker, or for its fragments") \
	X(REFUSED, "refused", "this node does not carry such a packet, or not between these links") \
	X(BAD_GROUP_TAG, "bad_group_tag", "the group's size, the packet's place in it or the node that formed it is impossible") \
	X(GROUP_MISMATCH, "group_mismatch", "the packet disagrees with an earlier one of its group, as on the size") \
	X(GROUP_DUPLICATE, "group_duplicate", "its place in the group is already taken") \
	X(GROUP_INCOMPLETE, "group_incomplete", "too little of its group came in time") \
	X(GROUP_EVICTED, "group_evicted", "its group was incomplete, and gave way to a newer one of the same session") \
	X(OUT_OF_RANGE, "out_of_range", "a number in the proof is outside its range") \
	X(CRYPTO_FAILED, "crypto_failed", "OpenSSL could not do the arithmetic, as for lack of memory") \
	X(OTHER_MAC, "other_mac", "the frame is for another machine, or for a group and none of this node's business") \
	X(NO_NEIGHBOR, "no_neighbor", "the next machine is on none of the LAN's networks, or does not answer") \
	X(LINK_DOWN, "link_down", "the port that the packet should leave by has no link") \
	X(NO_SESSION, "no_session", "the path that serves the inner destination address has not been set up") \
	X(RATE_LIMITED, "rate_limited", "control packets on the link, or probes on the session, come faster than any node sends them") \
	X(TTL_EXPIRED, "ttl_expired", "the inner packet's TTL or hop limit has run out at this gateway") \
	X(NOT_ROUTABLE, "not_routable", "the inner packet must not leave its link, as with a link-local address or neighbor discovery") \
	X(CONGESTED, "congested", "an IP router on the path has marked congestion, and the inner packet does not use ECN") \
	X(SLICE_MISSING, "slice_missing", "an IPv6 packet was cut up for a narrow path, and not all of its slices came in time") \
	X(SERVICE_DROPPED, "service_dropped", "the appliance did not give the packet back in time, as when its rules drop it") \
	X(SERVICE_MISMATCH, "service_mismatch", "the appliance sent a packet that it had changed, or had not been given") \
	X(SERVICE_UNFIT, "service_unfit", "the packet has bytes that the appliance would not see, or cannot be told from one that is waiting") \
	X(SERVICE_FULL, "service_full", "the packet was the oldest of too many that waited for the appliance") \
	X(SERVICE_DOWN, "service_down", "the appliance shows no sign of life") \
	X(REVOKED, "revoked", "the packet's link leads to a revoked node, or its header names one") \
	X(WRONG_PATH, "wrong_path", "the packet came by a path that does not meet the requirements for its inner addresses") \
	X(NO_ALLOWED_PATH, "no_allowed_path", "the path that the packet would take does not meet the requirements for its inner addresses")
/* clang-format on */

/* The values never change. */
enum pv_verdict {
	PV_FORWARD,  /* send it on the link that its interface names */
	PV_DELIVER,  /* it is the original packet again: hand it on */
	PV_CONSUMED, /* it was feedback or a probe for this node: free it */
	PV_HELD,     /* the worker keeps it, and returns it from a later poll */
#define PV_DROP_CONSTANT(id, name, meaning) PV_DROP_##id,
	PV_DROP_REASONS(PV_DROP_CONSTANT)
#undef PV_DROP_CONSTANT
};

/* Every verdict from this one up is a drop. Later releases may add more. */
#define PV_DROP_FIRST PV_DROP_TRUNCATED

/* Returns the verdict's name in counters, or NULL if there is no such verdict. */
const char *pv_verdict_name(enum pv_verdict verdict);

#ifdef __cplusplus
}
#endif
