/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A path in memory whose clock, links and packets a test controls.
 *
 * Every packet reaches a worker in a heap buffer of exactly its size, so that AddressSanitizer
 * sees any access past its ends.
 */
#pragma once

/* cmocka.h needs these first. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/worker.h"
#include "lab/lab_nodes.h"
#include "protocols/list.h"

/* Noon on a day in 2030, in the middle of an epoch. */
#define RIG_START_NS ((UINT64_C(22000) * 86400 + 43200) * PV_NS_PER_S)
#define RIG_PAYLOAD_LEN 100

#define assert_verdict(got, wanted) \
	assert_string_equal(pv_verdict_name(got), pv_verdict_name(wanted))

struct rig {
	struct pv_lab lab;
	struct pv_lab_nodes nodes;
	struct pv_worker *worker[PV_MAX_HOPS + 1]; /* made when first needed */
	uint64_t now_ns;
};

/* A packet between two nodes. */
struct wire {
	uint8_t bytes[4096];
	size_t len;
	uint16_t egress;
	uint16_t flow;
};

/* Where a packet's journey ended. */
struct fate {
	unsigned int hop;
	enum pv_verdict verdict;
};

/* Makes the nodes, for the present epoch and the next. The arguments are as for --set. */
#define rig_nodes(rig, ...) rig_nodes_with(rig, __VA_ARGS__, NULL)
void rig_nodes_with(struct rig *rig, const char *protocol, unsigned int hops, ...);

/* The same, with one session. */
#define rig_up(rig, ...) (rig_nodes(rig, __VA_ARGS__), rig_connect(rig))
void rig_connect(struct rig *rig);
void rig_down(struct rig *rig);

/* All that the nodes would grant for @leg. */
void rig_grants(const struct rig *rig, const struct pv_leg *leg, struct pv_grants *grants);

const struct pv_protocol *rig_protocol(const char *name);
struct pv_worker *rig_worker(struct rig *rig, unsigned int hop);

/* The same bytes for the same length. */
const uint8_t *rig_payload(size_t len);

/* A copy in a heap buffer that ends with its tailroom, even if the packet is empty. */
struct pv_packet rig_exact_copy(const uint8_t *bytes, size_t len, size_t headroom, size_t tailroom);

/* Copies a packet to @wire, and frees its buffer unless a worker holds it. */
enum pv_verdict rig_to_wire(const struct pv_packet *packet, struct wire *wire);

/* Flushes @worker until it has given back those of @packets that it holds, unless it runs live. */
void rig_await(struct rig *rig, struct pv_worker *worker, struct pv_packet *packets,
	       unsigned int n);

/* Sends rig_payload() on a session of @worker's node. */
enum pv_verdict rig_send_on(struct rig *rig, struct pv_worker *worker, uint32_t session, size_t len,
			    struct wire *wire);

/* Sends on the source's first session, which must work. */
struct wire rig_send(struct rig *rig);

/* Hands packets to a worker as one burst, and replaces each with what has become of it. */
void rig_burst(struct rig *rig, struct pv_worker *worker, uint16_t interface, struct wire *wires,
	       enum pv_verdict *verdicts, unsigned int n);

/* One packet at node @hop, from the side of the source. */
enum pv_verdict rig_at(struct rig *rig, unsigned int hop, struct wire *wire);

/*
 * Takes a packet through the nodes from @first up to but not including @stop, which must pass it.
 */
void rig_advance(struct rig *rig, struct wire *wire, unsigned int first, unsigned int stop);

/* Takes a packet from node @first on, as far as it gets. */
struct fate rig_travel(struct rig *rig, struct wire *wire, unsigned int first);

/* The same toward the source. */
struct fate rig_travel_back(struct rig *rig, struct wire *wire, unsigned int first);

/* Takes the next packets that node @hop makes, at most @max. */
unsigned int rig_poll(struct rig *rig, unsigned int hop, bool flush, struct wire *wires,
		      unsigned int max);

/* Flushes the destination and carries its confirmations to the source. Returns their number. */
unsigned int rig_confirm(struct rig *rig);

/* What an audit by one end makes of a record in the destination's log, if that is there. */
enum pv_finding rig_audit(struct rig *rig, bool by_source, uint64_t serial);

/* One of the counters that the rig's protocol keeps at node @hop. */
uint64_t rig_counter(struct rig *rig, unsigned int hop, const char *name);

/* The source's counters for its first session. */
const struct pv_session_counters *rig_counters(struct rig *rig);

static inline struct pv_header *header_of(struct wire *wire)
{
	return (struct pv_header *)wire->bytes;
}

void assert_delivered(struct fate fate, const struct wire *wire, size_t len);

int rig_remove_folder(const char *folder);

/* A seeded generator, so that a failure can be repeated. */
uint64_t rig_random(uint64_t *seed);
void rig_fill(uint64_t *seed, void *out, size_t len);

/* AES-128 CBC-MAC with zero padding, by OpenSSL alone. */
struct pv_block reference_mac(const struct pv_block *key, const void *message, size_t len);
struct pv_block reference_blocks(struct pv_block key, const struct pv_block *blocks, size_t count);

/*
 * A node's working key for the rig's protocol and time, as docs/reference/wire-format.md derives
 * it.
 */
struct pv_block reference_epoch_key(const struct rig *rig, unsigned int hop, uint8_t purpose);

/* A block with @label in its first byte and @len bytes at offset @at, or over it. */
struct pv_block labelled(uint8_t label, size_t at, const void *bytes, size_t len);

/* A packet's first 16 bytes without the hop index. */
struct pv_block reference_stamped(const uint8_t *header);

/* The key that two nodes agree on for @purpose, as docs/reference/wire-format.md derives it. */
struct pv_block reference_agreed(const struct rig *rig, unsigned int a, unsigned int b,
				 const char *purpose);
