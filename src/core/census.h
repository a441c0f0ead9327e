/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A census counts the data packets of one path whose stamps lie in a window, so that all nodes of
 * the path count the same packets, as in RFC 9341. Each worker has counts of its own, which nobody
 * else reads until all workers have given the census up.
 *
 * The pipeline counts arrivals. Whoever carries out the verdicts calls
 * pv_censuses_count_verdicts(), since a service or a port may still drop a packet that the pipeline
 * has let through.
 */
#pragma once

#include "core/protocol.h"

#define PV_MAX_CENSUSES 16
#define PV_CENSUS_EPOCHS 64
#define PV_CENSUS_REASONS 128
#define PV_SKETCH_BUCKETS 96

/* Where a trial holds the time at which the source sent it, in nanoseconds. */
#define PV_TRIAL_TIME_OFFSET 9

/* A count of packets, modulo 256, for each value of a keyed hash. */
struct pv_sketch {
	uint8_t buckets[PV_SKETCH_BUCKETS];
};

/* The packets that have come by a link, or left by one. */
struct pv_census_side {
	uint64_t packets;
	struct pv_sketch payloads; /* with their stamps; honest nodes leave these as they are */
	struct pv_sketch wholes;   /* with their headers, and so comparable across one link only */
};

/* What a node has seen of one direction. */
struct pv_census_counts {
	struct pv_census_side in, out;
	uint64_t drops[PV_CENSUS_REASONS]; /* by verdict */
	uint64_t guessed;		   /* packets without a stamp, placed by their arrival */
	uint64_t unsure; /* packets that another node may have placed otherwise, or missed */
	/* The ages of valid packets: this node's clock less the stamp. */
	uint64_t timed;
	int64_t age_sum_us;
	int64_t least_age_us;
};

/* What to count of one direction. */
struct pv_census_leg {
	uint64_t from_ns, until_ns; /* the window, by the sender's clock */
	uint16_t ingress, egress;   /* 0 at the sender and the receiver */
	uint64_t first_epoch;
	unsigned int n_epochs;
	struct pv_leg_id ids[PV_CENSUS_EPOCHS];

	/* The age of the last packet that told its time. All workers read and write these two. */
	int64_t age_ns;
	uint64_t doubt_ns; /* how far a time that is guessed from that may be off */
};

/* One worker's part of one direction. */
struct pv_census_share {
	alignas(PV_CACHE_LINE) struct pv_census_counts counts;
	struct pv_census_group {
		uint64_t sent_ns;
		uint32_t group;
	} groups[64]; /* the latest groups, whose first packets alone have stamps */
};

struct pv_census {
	const struct pv_protocol *protocol;
	struct pv_block key;
	uint64_t late_ns; /* by this node's clock: from then on, others may have stopped counting */
	struct pv_census_leg legs[2];
	struct pv_census_share shares[][2]; /* by worker, and then forward and reverse */
};

/* The censuses that one worker keeps. Most of the time it has none, and a NULL in their place. */
struct pv_censuses {
	struct pv_census *of[PV_MAX_CENSUSES];
	unsigned int count;

	/* The packets of the last burst that belong to a census. */
	struct pv_counted {
		const struct pv_packet *packet;
		const struct pv_census *census;
		struct pv_census_counts *counts;
		struct pv_packet_id id;
		uint8_t payload_bucket, whole_bucket;
	} last[PV_BURST];
	unsigned int n_last;
};

/* What a drop says of where the fault lies. */
enum pv_drop_class {
	PV_DROP_AS_DAMAGED,   /* anyone before the node may have changed the packet */
	PV_DROP_ON_ARRIVAL,   /* the node cannot take the packet, whatever that holds */
	PV_DROP_BY_SERVICE,   /* the packet is valid, and a service does not let it pass */
	PV_DROP_ON_DEPARTURE, /* the packet is valid, and the node cannot send it on */
	PV_DROP_CLASSES,
};

enum pv_drop_class pv_drop_class_of(unsigned int verdict);

/* The calls below are for a worker whose censuses are not NULL. */

/* Counts @n packets that have just come from links. */
void pv_censuses_count_arrivals(struct pv_worker *worker, const struct pv_packet *packets,
				unsigned int n, uint64_t now_ns);

/* Takes the ages of the live packets of @batch, which the node is about to deliver. */
void pv_censuses_time_deliveries(struct pv_worker *worker, const struct pv_batch *batch);

/* Counts those of up to PV_BURST judged packets that leave or are dropped. Each has its header. */
void pv_censuses_count_verdicts(struct pv_worker *worker, const struct pv_packet *packets,
				unsigned int n, uint64_t now_ns);

/* Notes that a @packet which the last such call has counted as leaving is dropped after all. */
void pv_censuses_count_unsent(struct pv_worker *worker, const struct pv_packet *packet,
			      enum pv_verdict verdict);

/* Adds up the counts of @n_workers, none of which has @census any more. */
void pv_census_sum(const struct pv_census *census, unsigned int n_workers,
		   struct pv_census_counts sums[2]);
