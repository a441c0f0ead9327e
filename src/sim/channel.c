/* SPDX-License-Identifier: BSD-3-Clause */
/* Works out when a packet arrives at the other end of a link, if it does. */
#include "sim/channel.h"
#include "scenario/random.h"

/* A reordered packet is late by the link's delay, and at least by this. */
#define MIN_LATENESS_NS PV_NS_PER_MS

unsigned int pv_sim_channel_send(struct pv_sim_channel *channel, size_t len, uint64_t now_ns,
				 uint64_t *arrival_ns)
{
	const struct pv_sim_link *link = channel->link;
	uint64_t time_ns = PV_MAX(now_ns, channel->idle_ns);

	if (time_ns - now_ns > link->queue_ns)
		return PV_SIM_LINK_QUEUE;
	if (link->rate_bps != 0)
		time_ns += (uint64_t)((double)(8 * (len + channel->framing_len) * PV_NS_PER_S) /
				      link->rate_bps);
	channel->idle_ns = time_ns;
	if (pv_sim_chance(&channel->random, link->loss))
		return PV_SIM_LINK_LOSS;

	time_ns += link->delay_ns;
	if (link->jitter_ns != 0)
		time_ns += (uint64_t)(pv_sim_uniform(&channel->random) * (double)link->jitter_ns);
	*arrival_ns = PV_MAX(time_ns, channel->arrival_ns);
	if (pv_sim_chance(&channel->random, link->reorder))
		*arrival_ns += PV_MAX(link->delay_ns, MIN_LATENESS_NS);
	else
		channel->arrival_ns = *arrival_ns;
	return PV_FORWARD;
}
