/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns the workers' notes of refused packets into lines of the log. */
#include "daemon/refusal_log.h"

/* The least time between two lines about one peer and reason, and the rate of all lines. */
#define QUIET_NS (10 * PV_NS_PER_S)
#define LINE_RATE pv_rate_of(1, 30)

/* Returns the name of the node with @id, which a reload may have removed since. */
static const char *name_of(const struct pv_config *config, uint32_t id)
{
	const struct pv_net_node *node = pv_network_node_with_id(&config->network, id);

	return node != NULL ? node->name : "a former node";
}

static void log_refusal(const struct pv_run *run, const struct pv_config *config,
			const struct pv_refused_packet *refusal)
{
	const bool outbound = refusal->verdict == PV_DROP_NO_ALLOWED_PATH;
	const char *const peer = name_of(config, refusal->peer);
	char source[PV_ADDRESS_TEXT_SIZE], destination[PV_ADDRESS_TEXT_SIZE];

	run->log(
		"warning: a packet %s %s on the path '%s' of %s, from %s to %s, was dropped as %s: "
		"%s",
		outbound ? "for" : "from", peer, refusal->path,
		name_of(config, refusal->path_source), pv_format_address(source, &refusal->source),
		pv_format_address(destination, &refusal->destination),
		pv_verdict_name(refusal->verdict),
		refusal->verdict == PV_DROP_BAD_SOURCE
			? "its source address is not that peer's; if it should be, add it under peers"
			: "the path does not meet what 'require' asks for these addresses");
}

/* Empties @slot at all workers. Returns false if none had a note, and else one in @refusal. */
static bool take(const struct pv_runtime *runtime, size_t slot, struct pv_refused_packet *refusal)
{
	bool found = false;

	for (unsigned int i = 0; i < runtime->n_loops; i++)
		found |= pv_refusals_take(pv_loop_refusals(runtime->loops[i]), slot, refusal);
	return found;
}

void pv_refusal_log_check(struct pv_refusal_log *log, const struct pv_run *run,
			  const struct pv_runtime *runtime, uint64_t now_ns)
{
	struct pv_refused_packet refusal;

	/* It goes on where the rate stopped it, so that every slot has its turn. */
	for (size_t left = PV_REFUSAL_SLOTS;
	     left > 0 && pv_rate_limit_allows(&log->limit, LINE_RATE, now_ns); left--) {
		const size_t slot = log->next_slot++ % PV_REFUSAL_SLOTS;

		if (now_ns < log->quiet_until_ns[slot] || !take(runtime, slot, &refusal))
			continue;
		log->quiet_until_ns[slot] = now_ns + QUIET_NS;
		pv_rate_limit_take(&log->limit, LINE_RATE, now_ns);
		log_refusal(run, runtime->config, &refusal);
	}
}
