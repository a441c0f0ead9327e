/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Follows each direction from node to node. A node's counts are only ever compared with its own and
 * with those of the nodes on either side, so a node that lies casts suspicion only on links that
 * lead to it or from it.
 */
#include "locate/suspects.h"

/* A fault counts from this many packets, and from one packet in FAULT_SHARE. */
#define FAULT_PACKETS 3U
#define FAULT_SHARE 1000U

/* Packets without stamps are placed by their arrival, so one in this many may be misplaced. */
#define GUESS_SHARE 333U

/* No packet is older than this, so a greater age is a lie. */
#define MAX_AGE_US (INT64_C(1000) * 1000 * 1000)

/* How two sets of packets differ. A changed packet is both gone and new. */
struct difference {
	uint64_t gone, new; /* estimates */
	uint64_t surely_gone, surely_new;
};

/* One direction on its way through the nodes. */
struct walk {
	const struct pv_observations *result;
	struct pv_diagnosis *diagnosis;
	bool reverse;
	/* How many drops the changes and forgeries so far account for, which blame nobody anew. */
	uint64_t explained;
};

static uint64_t less(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

/*
 * Compares the sketches of @sent and @got packets. Loss only lowers buckets, and forgery only
 * raises them. If both show, the buckets' variance gives the sum of the packets gone and new.
 */
static struct difference compare(const struct pv_sketch *before, uint64_t sent,
				 const struct pv_sketch *after, uint64_t got)
{
	const int64_t net = (int64_t)sent - (int64_t)got, mean = net / PV_SKETCH_BUCKETS;
	struct difference result = { .surely_gone = less(sent, got),
				     .surely_new = less(got, sent) };
	int64_t sum = 0, squares = 0, both;
	uint64_t fewer = 0, more = 0, changed;

	for (size_t i = 0; i < PV_SKETCH_BUCKETS; i++) {
		const int64_t off =
			((before->buckets[i] - after->buckets[i] - mean + 128) & 255) - 128;

		fewer += (uint64_t)PV_MAX(mean + off, 0);
		more += (uint64_t)PV_MAX(-mean - off, 0);
		sum += off;
		squares += off * off;
	}
	both = (squares * PV_SKETCH_BUCKETS - sum * sum) / (PV_SKETCH_BUCKETS - 1);
	changed = PV_MIN(PV_MIN(fewer, more), PV_MIN(sent, got));
	result.surely_gone += changed;
	result.surely_new += changed;
	if (changed != 0)
		changed =
			PV_MIN(PV_MAX(changed,
				      less((uint64_t)both, less(sent, got) + less(got, sent)) / 2),
			       PV_MIN(sent, got));
	result.gone = less(sent, got) + changed;
	result.new = less(got, sent) + changed;
	return result;
}

static uint64_t changed_in(struct difference difference)
{
	return PV_MIN(difference.gone, difference.new);
}

static const struct pv_census_counts *counts_at(const struct walk *walk, unsigned int hop)
{
	return &walk->result->at[hop].counts[walk->reverse];
}

/* Returns whether @packets of @total are more than the two nodes' counts may differ by. */
static bool is_fault(const struct walk *walk, unsigned int a, unsigned int b, uint64_t packets,
		     uint64_t total)
{
	const struct pv_census_counts *x = counts_at(walk, a), *y = counts_at(walk, b);
	const uint64_t doubt =
		PV_MAX(PV_MAX(x->unsure, y->unsure), PV_MAX(x->guessed, y->guessed) / GUESS_SHARE);

	return packets >= FAULT_PACKETS + doubt && packets >= total / FAULT_SHARE;
}

static void suspect(struct pv_diagnosis *diagnosis, struct pv_suspect new)
{
	struct pv_suspect *at = diagnosis->suspects;

	while (at < diagnosis->suspects + diagnosis->n_suspects &&
	       (at->from != new.from || at->to != new.to))
		at++;
	if (at == diagnosis->suspects + diagnosis->n_suspects) {
		*at = (struct pv_suspect){ .from = new.from, .to = new.to };
		diagnosis->n_suspects++;
	}
	if (new.packets >= at->worst) {
		at->fault = new.fault;
		at->worst = new.packets;
	}
	at->packets += new.packets;
	at->of = PV_MAX(PV_MAX(at->of, new.of), at->packets);
}

static void blame(struct walk *walk, unsigned int from, unsigned int to, enum pv_fault fault,
		  uint64_t packets, uint64_t of)
{
	suspect(walk->diagnosis, (struct pv_suspect){ from, to, fault, 0, packets, of });
}

/* Notes the drops that @difference will cause further on. A group falls with any of its packets. */
static void explain(struct walk *walk, struct difference difference)
{
	const uint64_t changed = changed_in(difference), size = walk->result->group_size;

	/* The number of changed packets is an estimate, so allow for twice as many. */
	walk->explained += difference.new - changed +
			   (changed != 0 ? (2 * changed + 8) * size : 0) +
			   (difference.gone - changed) * (size - 1);
}

/* Compares what has left node @from with what has reached node @to, the next that is known. */
static void cross(struct walk *walk, unsigned int from, unsigned int to)
{
	const struct pv_census_side *out = &counts_at(walk, from)->out,
				    *in = &counts_at(walk, to)->in;
	struct pv_hop_finding *finding = &walk->diagnosis->at[to][walk->reverse];
	struct difference difference =
		compare(&out->payloads, out->packets, &in->payloads, in->packets);

	finding->lost = less(out->packets, in->packets);
	finding->changed = changed_in(difference);
	if (from + 1 == to || to + 1 == from) {
		const struct difference wholes =
			compare(&out->wholes, out->packets, &in->wholes, in->packets);

		if (wholes.surely_gone > difference.surely_gone)
			difference = wholes;
	}
	explain(walk, difference);
	if (!is_fault(walk, from, to, difference.surely_gone, out->packets))
		return;
	blame(walk, from, to, PV_FAULT_LOSS, finding->lost, out->packets);
	blame(walk, from, to, PV_FAULT_CHANGE, changed_in(difference), out->packets);
}

/* Returns those of @drops that nothing before them accounts for. */
static uint64_t unexplained(struct walk *walk, uint64_t drops)
{
	const uint64_t explained = PV_MIN(drops, walk->explained);

	walk->explained -= explained;
	return drops - explained;
}

/* Looks at what node @hop has done with the packets. @before and @after are its neighbors. */
static void pass(struct walk *walk, unsigned int before, unsigned int hop, unsigned int after)
{
	const struct pv_census_counts *counts = counts_at(walk, hop);
	struct pv_hop_finding *finding = &walk->diagnosis->at[hop][walk->reverse];
	uint64_t drops[PV_DROP_CLASSES] = { 0 }, total = 0, missing, rejected, dropped;
	const unsigned int sender = walk->reverse ? walk->result->hops : 0;

	for (unsigned int verdict = PV_DROP_FIRST; verdict < PV_CENSUS_REASONS; verdict++) {
		enum pv_drop_class class = pv_drop_class_of(verdict);

		/* Only a router that the network file gives a service may drop by right. */
		if (class == PV_DROP_BY_SERVICE && !walk->result->at[hop].has_service)
			class = PV_DROP_ON_DEPARTURE;
		if (class != PV_DROP_BY_SERVICE &&
		    (before == hop || (after == hop && class == PV_DROP_ON_DEPARTURE)))
			class = before == hop ? PV_DROP_ON_DEPARTURE : PV_DROP_ON_ARRIVAL;
		drops[class] += counts->drops[verdict];
		total += counts->drops[verdict];
	}
	finding->in = before == hop ? counts->out.packets + total : counts->in.packets;
	finding->out = after == hop ? less(counts->in.packets, total) : counts->out.packets;

	/* A router that verifies nothing sends a packet wherever a changed header says. */
	missing = after != hop ? less(finding->in, finding->out + total) : 0;
	drops[walk->result->protocol->routers_verify_nothing ? PV_DROP_AS_DAMAGED
							     : PV_DROP_ON_DEPARTURE] += missing;
	rejected = unexplained(walk, drops[PV_DROP_AS_DAMAGED] + drops[PV_DROP_ON_ARRIVAL]);
	if (is_fault(walk, hop, hop, rejected, finding->in)) {
		if (drops[PV_DROP_AS_DAMAGED] > drops[PV_DROP_ON_ARRIVAL])
			blame(walk, sender, hop, PV_FAULT_REJECTED, rejected, finding->in);
		else
			blame(walk, before, hop, PV_FAULT_DROP, rejected, finding->in);
	}
	if (after == hop)
		return;
	dropped = drops[PV_DROP_ON_DEPARTURE];
	if (is_fault(walk, hop, hop, dropped, finding->in))
		blame(walk, hop, after, PV_FAULT_DROP, dropped, finding->in);
	if (before != hop) {
		struct difference inside = compare(&counts->in.payloads, finding->in,
						   &counts->out.payloads, finding->out);
		const uint64_t added = less(finding->out + total, finding->in);
		const uint64_t changed =
			less(inside.surely_new, added) != 0 ? less(inside.new, added) : 0;

		finding->changed += changed;
		explain(walk,
			(struct difference){ .gone = changed + dropped, .new = changed + added });
		if (is_fault(walk, hop, hop, less(inside.surely_new, added), finding->in))
			blame(walk, hop, after, PV_FAULT_CHANGE, changed, finding->in);
	} else {
		explain(walk, (struct difference){ .gone = dropped });
	}
}

static void follow(const struct pv_observations *result, struct pv_diagnosis *diagnosis,
		   bool reverse)
{
	struct walk walk = { .result = result, .diagnosis = diagnosis, .reverse = reverse };
	const unsigned int hops = result->hops;
	int last = -1;

	for (unsigned int place = 0; place <= hops; place++) {
		const unsigned int hop = reverse ? hops - place : place;
		const unsigned int back = reverse ? hop + 1 : hop - 1,
				   on = reverse ? hop - 1 : hop + 1;

		if (!pv_observation_is_known(&result->at[hop]))
			continue;
		if (last >= 0)
			cross(&walk, (unsigned int)last, hop);
		pass(&walk, place == 0 ? hop : back, hop, place == hops ? hop : on);
		last = (int)hop;
	}
}

/* Names what lies beyond the last node that has answered, if nothing comes back from there. */
static void blame_silence(const struct pv_observations *result, struct pv_diagnosis *diagnosis)
{
	unsigned int last = result->hops;
	const struct pv_observation *at;
	struct pv_suspect beyond = { .fault = PV_FAULT_SILENCE };

	while (last > 0 && result->at[last].silent)
		last--;
	if (last == result->hops)
		return;
	at = &result->at[last];
	beyond.from = last;
	beyond.to = at->next_is_silent ? last + 1 : result->hops;
	beyond.packets = beyond.of = at->counts[0].out.packets;
	if (at->next_is_silent ? result->is_down || (pv_observation_is_known(at) &&
						     at->counts[1].in.packets == 0)
			       : result->is_down && diagnosis->n_suspects == 0)
		suspect(diagnosis, beyond);
}

static bool has_ages(const struct pv_observation *at, bool reverse)
{
	const struct pv_census_counts *counts = &at->counts[reverse];

	return pv_observation_is_known(at) && counts->timed != 0 &&
	       counts->least_age_us > -MAX_AGE_US && counts->least_age_us < MAX_AGE_US &&
	       counts->age_sum_us / (int64_t)counts->timed > -MAX_AGE_US &&
	       counts->age_sum_us / (int64_t)counts->timed < MAX_AGE_US;
}

/*
 * Finds by how much the clock of node @hop is ahead of the source's. Like NTP, it takes the fastest
 * packets to be as fast from the source to the node as from the node to the source.
 */
static bool find_offset(const struct pv_observations *result, unsigned int hop, int64_t *offset_us)
{
	const struct pv_observation *source = &result->at[0], *at = &result->at[hop];

	*offset_us = 0;
	if (hop == 0)
		return true;
	if (!has_ages(at, false) || !has_ages(at, true) || !has_ages(source, true))
		return false;
	*offset_us = (at->counts[0].least_age_us - source->counts[1].least_age_us +
		      at->counts[1].least_age_us) /
		     2;
	return true;
}

/* Finds the mean age of one direction's packets at node @hop, as the source's clock has it. */
static bool find_age(const struct pv_observations *result, unsigned int hop, bool reverse,
		     int64_t *age_us)
{
	const struct pv_census_counts *counts = &result->at[hop].counts[reverse];
	int64_t offset_us;

	if (!has_ages(&result->at[hop], reverse) || !find_offset(result, hop, &offset_us))
		return false;
	*age_us = counts->age_sum_us / (int64_t)counts->timed - offset_us;
	return true;
}

static void find_delays(const struct pv_observations *result, struct pv_diagnosis *diagnosis,
			bool reverse)
{
	int64_t start_us, age_us;

	if (!find_age(result, reverse ? result->hops : 0, reverse, &start_us))
		return;
	for (unsigned int hop = 0; hop <= result->hops; hop++) {
		struct pv_hop_finding *finding = &diagnosis->at[hop][reverse];

		finding->has_delay = find_age(result, hop, reverse, &age_us);
		finding->delay_us = finding->has_delay ? PV_MAX(age_us - start_us, 0) : 0;
	}
}

void pv_find_suspects(const struct pv_observations *result, struct pv_diagnosis *diagnosis)
{
	memset(diagnosis, 0, sizeof(*diagnosis));
	for (size_t reverse = 0; reverse < 2; reverse++) {
		follow(result, diagnosis, reverse);
		find_delays(result, diagnosis, reverse);
	}
	blame_silence(result, diagnosis);
}
