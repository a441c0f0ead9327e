/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Nodes with several roles. In a line of three, each node has a path to both others, so the middle
 * one is a source, a router and a destination. The two paths between a pair have the same name.
 */
#include <stdio.h>
#include <stdlib.h>

#include "protocols/epic/wire.h"
#include "protocols/opt/internal.h"
#include "tests/unit/support/sim.h"

#define NODES 3
#define MIDDLE 1

static const char *const names[NODES] = { "src", "r1", "dst" };
static struct sim sim;

/* The data that the tap has kept from the middle node. */
static struct pv_packet kept[PV_BURST];
static unsigned int n_kept;

static void write_node(unsigned int at)
{
	const char *protocol = sim.lab.protocol->name;
	char file[PATH_MAX];
	FILE *out;

	snprintf(file, sizeof(file), "%s/%s.yaml", sim.folder, names[at]);
	out = fopen(file, "w");
	if (out == NULL)
		abort();
	fprintf(out,
		"version: 1\nname: %s\nrole: [source, %sdestination]\nreplay_rate: 10000\n"
		"confirm_store: 1024\nmax_sessions: 16\nallow_forgeable: true\naudit_records: 1024\n"
		"audit_log: %s.audit\noptions: {pool_pairs: 0}\npaths:\n",
		names[at], at == MIDDLE ? "router, " : "", names[at]);
	for (unsigned int to = 0; to < NODES; to++)
		if (to != at)
			fprintf(out,
				"  - {name: p%u, via: [%s], to: %s, protocol: %s, prefixes: 10.%u.0.0/16}\n",
				at + to, at + to == 2 ? "r1" : "", names[to], protocol, to);
	fputs("peers:\n", out);
	for (unsigned int to = 0; to < NODES; to++)
		if (to != at)
			fprintf(out, "  - {name: %s, prefixes: 10.%u.0.0/16}\n", names[to], to);
	fprintf(out, "policy:\n  - {role: destination, protocols: %s, sources: any}\n", protocol);
	if (at == MIDDLE)
		fprintf(out, "  - {role: router, protocols: %s, sources: any}\n", protocol);
	fclose(out);
}

static void plan(const char *protocol)
{
	assert_true(sim_plan(&sim, protocol, NODES - 1, 1500));
	for (unsigned int at = 0; at < NODES; at++)
		write_node(at);
}

static struct pv_path_report report(unsigned int at, size_t path)
{
	return pv_agent_report(sim.at[at].live.agent, path);
}

static void await_all_paths(void)
{
	const uint64_t end_ns = sim.now_ns + SECONDS(8);

	for (unsigned int at = 0; at < NODES; at++) {
		for (size_t path = 0; path < NODES - 1; path++) {
			while (report(at, path).health != PV_HEALTH_UP && sim.now_ns < end_ns)
				sim_run(&sim, SIM_TICK_NS);
			if (report(at, path).health != PV_HEALTH_UP)
				fail_msg("%s: %s", sim.lab.protocol->name, sim.at[at].log);
		}
	}
}

/* Remotes 0 and 1 are a node's paths, and 2 and 3 its peers, each in the order of the line. */
static const struct pv_session *route(unsigned int at, size_t remote)
{
	return pv_agent_route(sim.at[at].live.agent, remote);
}

static bool keep_data(struct sim *unused, const struct sim_frame *frame)
{
	(void)unused;
	if (frame->to != MIDDLE || frame->bytes[offsetof(struct pv_header, kind)] != PV_KIND_DATA)
		return true;
	assert_in_range(n_kept, 0, PV_BURST - 1);
	kept[n_kept] = rig_exact_copy(frame->bytes, frame->len, 0, 256);
	kept[n_kept++].interface = frame->interface;
	return false;
}

/* Sends on both directions of all six paths. The middle node gets its share in one burst. */
static void check_traffic(void)
{
	struct pv_session_counters before[NODES][16];

	for (unsigned int at = 0; at < NODES; at++) {
		memcpy(before[at], sim.at[at].live.workers->worker->counters, sizeof(before[at]));
		sim.at[at].delivered = 0;
		for (size_t remote = 0; remote < 4; remote++)
			sim_send_on(&sim, at, route(at, remote), RIG_PAYLOAD_LEN);
	}
	n_kept = 0;
	sim.tap = keep_data;
	sim_run(&sim, SIM_TICK_NS);
	sim.tap = NULL;
	assert_int_equal(n_kept, 8);
	sim_receive(&sim, MIDDLE, kept, n_kept);
	sim_run(&sim, 5 * SIM_TICK_NS);

	for (unsigned int at = 0; at < NODES; at++) {
		const struct pv_session_counters *now = sim.at[at].live.workers->worker->counters;
		const struct pv_session *session;

		assert_int_equal(sim.at[at].delivered, 4);
		PV_FOR_EACH_SESSION(session, &sim.at[at].live.node->state) {
			const uint32_t i = session->index;
			const uint64_t each_way = pv_session_ends_here(session);

			assert_int_equal(now[i].sent - before[at][i].sent, each_way);
			assert_int_equal(now[i].delivered - before[at][i].delivered, each_way);
			assert_int_equal(now[i].confirmed - before[at][i].confirmed,
					 session->receipt_len != 0);
		}
	}
}

static void every_protocol_in_band_and_across_a_reload(void **state)
{
	const struct pv_protocol *protocol;

	(void)state;
	FOR_EACH_PROTOCOL(protocol) {
		plan(protocol->name);
		sim_start(&sim);
		await_all_paths();
		check_traffic();
		sim_reload(&sim, MIDDLE);
		check_traffic();
		assert_int_equal(sim_sessions(&sim, MIDDLE),
				 protocol->routers_hold_sessions ? 6 : 4);
		sim_down(&sim);
	}
}

/* Without probes these are the first packets, so ICING holds those of both roles for their keys. */
static void every_protocol_provisioned(void **state)
{
	const struct pv_protocol *protocol;

	(void)state;
	FOR_EACH_PROTOCOL(protocol) {
		plan(protocol->name);
		for (unsigned int at = 0; at < NODES; at++)
			sim_edit(&sim, at, "paths:", "probe_interval: off\npaths:");
		sim_provision(&sim);
		sim_start(&sim);
		sim_run(&sim, SECONDS(1) + SIM_TICK_NS);
		check_traffic();
		sim_down(&sim);
	}
}

static void symphony_regroups_beside_its_own_groups(void **state)
{
	(void)state;
	plan("symphony-pr");
	sim_start(&sim);
	await_all_paths();
	n_kept = 0;
	sim.tap = keep_data;
	for (unsigned int i = 0; i < 4; i++)
		sim_send_on(&sim, 0, route(0, 1), RIG_PAYLOAD_LEN);
	sim_run(&sim, SIM_TICK_NS);
	sim.tap = NULL;
	free(kept[0].buffer);
	sim_receive(&sim, MIDDLE, kept + 1, 3);
	for (unsigned int i = 0; i < 6; i++) {
		sim_send_on(&sim, MIDDLE, route(MIDDLE, 1), RIG_PAYLOAD_LEN);
		sim_run(&sim, SIM_TICK_NS);
	}
	assert_int_equal(sim.at[2].delivered, 3 + 6);
	sim_down(&sim);
}

/* Has the first node send a packet on its remote @remote, and keeps that from the middle node. */
static struct pv_packet *intercept(size_t remote)
{
	n_kept = 0;
	sim.tap = keep_data;
	sim_send_on(&sim, 0, route(0, remote), RIG_PAYLOAD_LEN);
	sim_run(&sim, SIM_TICK_NS);
	sim.tap = NULL;
	assert_int_equal(n_kept, 1);
	return kept;
}

static enum pv_verdict verdict_in_middle(struct pv_packet *packet)
{
	enum pv_verdict verdict;

	pv_worker_receive(sim.at[MIDDLE].live.workers->worker, packet, 1, sim.now_ns);
	verdict = packet->verdict;
	free(packet->buffer);
	return verdict;
}

static struct opt_leg *outbound_leg(size_t remote)
{
	return (struct opt_leg *)pv_session_outbound(
		route(0, remote), pv_epoch_at(&sim.at[0].live.config->network.timing, sim.now_ns));
}

/* Remote 0 gives the first node a key of the middle one as a destination, and 2 as a source. */
static void the_key_of_an_end_does_not_cross_it_in_opt(void **state)
{
	static const char *const protocols[] = { "opt", "opt-ext", "opt-origin" };

	(void)state;
	for (size_t p = 0; p < PV_COUNT(protocols); p++) {
		plan(protocols[p]);
		sim_start(&sim);
		await_all_paths();
		assert_verdict(verdict_in_middle(intercept(1)), PV_FORWARD);
		for (size_t remote = 0; remote <= 2; remote += 2) {
			outbound_leg(1)->session_id = outbound_leg(remote)->session_id;
			outbound_leg(1)->hop[0].key = outbound_leg(remote)->hop[0].key;
			assert_verdict(verdict_in_middle(intercept(1)), PV_DROP_BAD_PROOF);
		}
		sim_down(&sim);
	}
}

static void the_hop_field_of_an_end_does_not_cross_it_in_epic(void **state)
{
	struct pv_packet *packet;
	struct pv_header *header;

	(void)state;
	plan("epic-l0");
	sim_start(&sim);
	await_all_paths();
	packet = intercept(0);
	header = (struct pv_header *)packet->data;
	memset(packet->data + epic_header_len(0, 1), 0, epic_hop_len(0));
	pv_put16(&header->payload_len, (uint16_t)(RIG_PAYLOAD_LEN - epic_hop_len(0)));
	header->hops = 2;
	assert_verdict(verdict_in_middle(packet), PV_DROP_REFUSED);
	sim_down(&sim);
}

static void a_rule_serves_only_its_role(void **state)
{
	(void)state;
	/* A router of opt-trace verifies nothing, so only its rules keep packets out. */
	plan("opt-trace");
	sim_start(&sim);
	await_all_paths();
	sim_edit(&sim, MIDDLE, "{role: router, ", "{role: router, neighbors: src, ");
	sim_reload(&sim, MIDDLE);
	assert_verdict(verdict_in_middle(intercept(1)), PV_DROP_REFUSED);
	sim_edit(&sim, MIDDLE, "src, protocols: opt-trace", "any, protocols: opt");
	sim_reload(&sim, MIDDLE);
	assert_verdict(verdict_in_middle(intercept(1)), PV_DROP_BAD_HOP);
	assert_verdict(verdict_in_middle(intercept(0)), PV_DELIVER);
	sim_restart(&sim, 0);
	sim_run(&sim, SECONDS(2));
	assert_int_equal(report(0, 0).health, PV_HEALTH_UP);
	assert_contains(report(0, 1).trouble, "does not list the role router");

	write_node(MIDDLE);
	sim_edit(&sim, MIDDLE, "destination, protocols: opt-trace", "destination, protocols: opt");
	sim_reload(&sim, MIDDLE);
	sim_restart(&sim, 0);
	sim_run(&sim, SECONDS(2));
	assert_contains(report(0, 0).trouble, "does not list the role destination");
	assert_int_equal(report(0, 1).health, PV_HEALTH_UP);
	sim_down(&sim);
}

static void other_sources_leave_room_for_own_paths(void **state)
{
	(void)state;
	plan("epic-l1");
	sim_edit(&sim, MIDDLE, "max_sessions: 16", "max_sessions: 4");
	sim_edit(&sim, MIDDLE, "paths:\n",
		 "paths:\n  - {name: more, to: dst, protocol: epic-l1, prefixes: 12.0.0.0/8}\n");
	/* Its own paths are refused at first, so that the others come before them. */
	for (unsigned int at = 0; at < NODES; at += 2)
		sim_edit(&sim, at, "sources: any", "sources: [src, dst]");
	sim_start(&sim);
	sim_run(&sim, SECONDS(2));
	assert_int_equal(sim_sessions(&sim, MIDDLE), 1);
	for (unsigned int at = 0; at < NODES; at += 2) {
		write_node(at);
		sim_reload(&sim, at);
	}
	sim_reload(&sim, MIDDLE);
	sim_run(&sim, SECONDS(2));
	for (size_t path = 0; path < 3; path++)
		assert_int_equal(report(MIDDLE, path).health, PV_HEALTH_UP);
	sim_down(&sim);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_protocol_in_band_and_across_a_reload),
		cmocka_unit_test(every_protocol_provisioned),
		cmocka_unit_test(symphony_regroups_beside_its_own_groups),
		cmocka_unit_test(the_key_of_an_end_does_not_cross_it_in_opt),
		cmocka_unit_test(the_hop_field_of_an_end_does_not_cross_it_in_epic),
		cmocka_unit_test(a_rule_serves_only_its_role),
		cmocka_unit_test(other_sources_leave_room_for_own_paths),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
