/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Tests what the LANs of live nodes do with source prefixes, requirements and peers. The simulated
 * network is a line, so paths differ in their protocols here, and not in their nodes.
 */
#include <stdio.h>
#include <stdlib.h>

#include "dataplane/eal/eal.h"
#include "dataplane/net/icmp.h"
#include "dataplane/net/lan.h"
#include "tests/unit/support/sim.h"

#define SRC 0
#define DST 2
#define EVERYTHING "[\"0.0.0.0/0\", \"::/0\"]"

#define CARD "192.0.2.130"
#define DESK "192.0.2.2"
#define SERVER "198.51.100.2"
#define REQUIREMENT "require: [{prefixes: 192.0.2.128/25, protocols: [opt, opt-ext]}]\nports:"

static struct sim sim;
static struct pv_error error;
static struct pv_routes *tables[DST + 1];
static uint8_t bytes[128];
static uint8_t cut_protocol; /* the id of the protocol whose packets are lost, or 0 */

static bool cut(struct sim *in, const struct sim_frame *frame)
{
	(void)in;
	return cut_protocol == 0 ||
	       ((const struct pv_header *)frame->bytes)->protocol != cut_protocol;
}

/* Builds the table of node @hop, as the daemon does at a start and a reload. */
static void build_table(unsigned int hop)
{
	const struct pv_port_config *ports = &sim.at[hop].live.config->port_config;

	pv_routes_free(tables[hop]);
	tables[hop] = pv_routes_new(ports->prefixes, ports->n_prefixes, &error);
	assert_non_null(tables[hop]);
}

static struct pv_lan lan_at(unsigned int hop)
{
	return (struct pv_lan){ .table = tables[hop],
				.routes = sim.at[hop].live.workers->routes,
				.rules = sim.at[hop].live.config->port_config.rules };
}

static struct pv_address address_of(const char *text)
{
	struct pv_prefix prefix;

	assert_int_equal(pv_parse_prefix(text, &prefix, &error), 0);
	return pv_address_of(prefix.address, PV_IPV4_LEN);
}

static struct pv_packet udp(const char *from, const char *to)
{
	const struct pv_address source = address_of(from), destination = address_of(to);

	return (struct pv_packet){ .data = bytes,
				   .len = 8 + (uint32_t)pv_ip_write(bytes, &source, &destination,
								    IPPROTO_UDP, 64, 8) };
}

/* Returns an ICMP error @from some router, about a packet from the host @to for @about. */
static struct pv_packet icmp_error(const char *from, const char *to, const char *about)
{
	const struct pv_address source = address_of(from), sender = address_of(to);
	const struct pv_address quoted = address_of(about);
	struct pv_icmp *message = (struct pv_icmp *)(bytes + sizeof(struct pv_ipv4));
	const size_t len =
		pv_ip_write((uint8_t *)(message + 1), &sender, &quoted, IPPROTO_UDP, 1, 0);

	*message = (struct pv_icmp){ .type = 11 };
	return (struct pv_packet){ .data = bytes,
				   .len = (uint32_t)pv_icmp_finish(bytes, &source, &sender, 64,
								   sizeof(*message) + len) };
}

/* Returns the name of the path on which node @hop sends @packet, or else of the drop. */
static const char *route(unsigned int hop, struct pv_packet packet)
{
	const struct pv_lan lan = lan_at(hop);
	const enum pv_verdict verdict = pv_lan_route(&lan, &packet);

	return verdict == PV_FORWARD ? packet.session->name : pv_verdict_name(verdict);
}

static const struct pv_session *session_at(unsigned int hop, const char *path)
{
	const struct pv_session *session;

	PV_FOR_EACH_SESSION(session, &sim.at[hop].live.node->state)
		if (strcmp(session->name, path) == 0)
			return session;
	abort();
}

static enum pv_verdict admit_on(unsigned int hop, const struct pv_session *session,
				struct pv_packet packet)
{
	const struct pv_lan lan = lan_at(hop);

	packet.session = session;
	return pv_lan_admit(&lan, sim.at[hop].live.workers->worker->snapshot, &packet);
}

#define admit(hop, path, packet) admit_on(hop, session_at(hop, path), packet)

/* The source has "main" for the card subnet, with the backup "spare", and "rest". */
static void plan(void)
{
	assert_true(sim_plan(&sim, "opt", DST, 1500));
	sim_edit(
		&sim, SRC, EVERYTHING,
		"198.51.100.0/24\n    source_prefixes: 192.0.2.128/25\n"
		"    backups: {name: spare, via: r1, protocol: opt-ext}\n"
		"  - {name: rest, via: r1, to: dst, protocol: epic-l3, prefixes: 198.51.100.0/24}");
	sim_edit(&sim, DST, EVERYTHING, "192.0.2.0/24");
	for (unsigned int hop = 1; hop <= DST; hop++)
		sim_edit(&sim, hop, "[opt]", "[opt, opt-ext, epic-l3]");
	cut_protocol = 0;
	sim.tap = cut;
}

static void start(void)
{
	sim_start(&sim);
	sim_run(&sim, SECONDS(3));
	build_table(SRC);
	build_table(DST);
}

static void reload(unsigned int hop, const char *old, const char *new)
{
	sim_edit(&sim, hop, old, new);
	sim_reload(&sim, hop);
	build_table(hop);
}

static void replies_take_a_path_that_meets_the_requirement_also_after_a_failover(void **state)
{
	(void)state;
	for (unsigned int provisioned = 0; provisioned < 2; provisioned++) {
		plan();
		sim_edit(&sim, DST, "ports:", REQUIREMENT);
		if (provisioned)
			sim_provision(&sim);
		start();
		assert_string_equal(route(SRC, udp(CARD, SERVER)), "main");
		assert_string_equal(route(SRC, udp(DESK, SERVER)), "rest");
		assert_string_equal(route(DST, udp(SERVER, CARD)), "main");
		assert_string_equal(route(DST, udp(SERVER, DESK)), "rest");
		assert_string_equal(route(DST, icmp_error(SERVER, DESK, CARD)), "main");

		cut_protocol = sim.lab.protocol->id;
		sim_run(&sim, SECONDS(3));
		assert_string_equal(route(SRC, udp(CARD, SERVER)), "spare");
		assert_string_equal(route(DST, udp(SERVER, CARD)), "spare");
		assert_string_equal(route(DST, udp(SERVER, DESK)), "rest");

		/* A return_path cannot lead covered packets round the requirement. */
		reload(DST, "192.0.2.0/24", "192.0.2.0/24\n    return_path: rest");
		assert_string_equal(route(DST, udp(SERVER, CARD)), "spare");
		reload(DST, "protocols: [opt, opt-ext]}", "protocols: icing}");
		assert_string_equal(route(DST, udp(SERVER, CARD)), "no_allowed_path");
		sim_down(&sim);
	}
}

static void a_reload_judges_the_sessions_that_exist(void **state)
{
	struct pv_session held;

	(void)state;
	plan();
	start();
	assert_verdict(admit(DST, "rest", udp(CARD, SERVER)), PV_DELIVER);
	assert_verdict(admit(SRC, "rest", udp(SERVER, CARD)), PV_DELIVER);
	reload(DST, "ports:", REQUIREMENT);
	reload(SRC, "ports:", REQUIREMENT);
	assert_verdict(admit(DST, "rest", udp(CARD, SERVER)), PV_DROP_WRONG_PATH);
	assert_verdict(admit(SRC, "rest", udp(SERVER, CARD)), PV_DROP_WRONG_PATH);
	assert_verdict(admit(SRC, "rest", udp(SERVER, DESK)), PV_DELIVER);
	assert_verdict(admit(DST, "main", udp(CARD, SERVER)), PV_DELIVER);

	/* A packet that a protocol has held over the reload still points to the former session. */
	held = *session_at(DST, "main");
	reload(DST, "protocols: [opt, opt-ext]}", "protocols: opt-ext}");
	assert_verdict(admit_on(DST, &held, udp(CARD, SERVER)), PV_DROP_WRONG_PATH);
	sim_down(&sim);
}

static void a_source_with_peers_limits_each_destination(void **state)
{
	struct pv_session other;

	(void)state;
	plan();
	sim_edit(&sim, SRC, "  - {name: rest",
		 "  - {name: branch, to: r1, protocol: opt, prefixes: 203.0.113.0/24}\n"
		 "  - {name: both, to: r1, protocol: opt, prefixes: 10.0.0.0/8,\n"
		 "     backups: {name: far, via: r1, to: dst}}\n  - {name: rest");
	start();
	assert_verdict(admit(SRC, "rest", udp("203.0.113.2", DESK)), PV_DELIVER);
	reload(SRC, "ports:", "peers: dst\nports:");
	other = (struct pv_session){ .peer = sim.at[1].live.config->self->id };
	assert_verdict(admit(SRC, "rest", udp(SERVER, DESK)), PV_DELIVER);
	assert_verdict(admit(SRC, "rest", udp("203.0.113.2", DESK)), PV_DROP_BAD_SOURCE);
	assert_verdict(admit(SRC, "rest", udp(CARD, DESK)), PV_DROP_BAD_SOURCE);
	assert_verdict(admit_on(SRC, &other, udp(SERVER, DESK)), PV_DROP_BAD_SOURCE);
	assert_verdict(admit_on(SRC, &other, udp("203.0.113.2", DESK)), PV_DELIVER);
	assert_verdict(admit_on(SRC, &other, udp("10.1.1.1", DESK)), PV_DELIVER);
	assert_verdict(admit(SRC, "rest", udp("10.1.1.1", DESK)), PV_DELIVER);

	assert_verdict(admit(SRC, "rest", icmp_error("100.64.0.1", DESK, SERVER)), PV_DELIVER);
	assert_verdict(admit(SRC, "rest", icmp_error("100.64.0.1", DESK, "203.0.113.2")),
		       PV_DROP_BAD_SOURCE);
	assert_verdict(admit(SRC, "rest", icmp_error("203.0.113.1", DESK, SERVER)),
		       PV_DROP_BAD_SOURCE);

	reload(SRC, "peers: dst", "peers: {name: dst, prefixes: 198.51.100.128/25}");
	assert_verdict(admit(SRC, "rest", udp(SERVER, DESK)), PV_DROP_BAD_SOURCE);
	assert_verdict(admit(SRC, "rest", udp("198.51.100.130", DESK)), PV_DELIVER);
	sim_down(&sim);
}

static void a_site_sends_on_its_own_path_unless_a_requirement_forbids_that(void **state)
{
	(void)state;
	plan();
	sim_edit(&sim, DST, "role: destination",
		 "role: [source, destination]\npaths: {name: back, via: r1, to: src, protocol: "
		 "epic-l3, prefixes: 192.0.2.0/24}");
	sim_edit(&sim, DST, "ports:", REQUIREMENT);
	sim_edit(&sim, 1, "[src]", "any");
	start();
	assert_string_equal(route(DST, udp(SERVER, DESK)), "no_session");
	sim_stop(&sim);
	sim_edit(
		&sim, SRC, "role: source",
		"role: [source, destination]\npeers: dst\npolicy: {protocols: epic-l3, sources: dst}");
	start();
	assert_string_equal(route(DST, udp(SERVER, DESK)), "back");
	assert_string_equal(route(DST, udp(SERVER, CARD)), "main");
	assert_string_equal(route(SRC, udp(DESK, SERVER)), "rest");
	assert_verdict(admit(SRC, "back", udp(SERVER, DESK)), PV_DELIVER);
	assert_verdict(admit(SRC, "back", udp("203.0.113.2", DESK)), PV_DROP_BAD_SOURCE);
	assert_verdict(admit(DST, "back", udp(CARD, SERVER)), PV_DROP_WRONG_PATH);
	sim_down(&sim);
}

/* The prefixes within 10.0.0.0/26 are numbered as a heap: 1 is all of it, and 64 the first host. */
#define HOSTS 64U
#define PATHS 150U

static unsigned int random_prefix(uint64_t *seed)
{
	uint8_t random[2];

	rig_fill(seed, random, sizeof(random));
	return (HOSTS + random[0] % HOSTS) >> random[1] % 7;
}

static unsigned int depth_of(unsigned int prefix)
{
	return 31U - (unsigned int)__builtin_clz(prefix);
}

static bool has_host(unsigned int prefix, unsigned int host)
{
	return (HOSTS + host) >> (6 - depth_of(prefix)) == prefix;
}

static void print_prefix(FILE *out, const char *key, unsigned int prefix)
{
	fprintf(out, ", %s: 10.0.0.%u/%u", key, (prefix << (6 - depth_of(prefix))) - HOSTS,
		26 + depth_of(prefix));
}

static void nested_prefixes_give_what_a_plain_search_gives(void **state)
{
	unsigned int sources[PATHS], targets[PATHS], covered[8];
	bool taken[2 * HOSTS][2 * HOSTS] = { { false } };
	const struct pv_prefix_class *classes[HOSTS];
	const struct pv_prefix_rules *rules;
	uint64_t seed = 1;
	size_t len;
	char *text;
	FILE *out = open_memstream(&text, &len);

	(void)state;
	fputs("paths:\n", out);
	for (unsigned int i = 0; i < PATHS; i++) {
		do {
			sources[i] = i % 8 != 0 ? random_prefix(&seed) : 0;
			targets[i] = random_prefix(&seed);
		} while (taken[sources[i]][targets[i]]);
		taken[sources[i]][targets[i]] = true;
		fprintf(out, "  - {name: p%u, via: r1, to: dst, protocol: opt", i);
		print_prefix(out, "prefixes", targets[i]);
		if (sources[i] != 0)
			print_prefix(out, "source_prefixes", sources[i]);
		fputs("}\n", out);
	}
	fclose(out);
	assert_true(sim_plan(&sim, "opt", DST, 1500, "max_sessions=256"));
	sim_edit(&sim, SRC, "paths:\n", text);
	free(text);
	out = open_memstream(&text, &len);
	fputs("require:\n", out);
	for (size_t i = 0; i < PV_COUNT(covered); i++) {
		fputs("  - {must_pass: r1", out);
		print_prefix(out, "prefixes", covered[i] = random_prefix(&seed));
		fputs("}\n", out);
	}
	fputs("ports:", out);
	fclose(out);
	sim_edit(&sim, SRC, "ports:", text);
	free(text);
	sim_start(&sim);
	build_table(SRC);
	rules = lan_at(SRC).rules;

	for (uint8_t host = 0; host < HOSTS; host++) {
		uint64_t required = 0;

		classes[host] = &rules->classes[pv_routes_match(tables[SRC], false,
								(uint8_t[]){ 10, 0, 0, host })];
		for (size_t i = 0; i < PV_COUNT(covered); i++)
			required |= (uint64_t)has_host(covered[i], host) << i;
		assert_int_equal(classes[host]->required, required);
	}
	for (unsigned int pair = 0; pair < HOSTS * HOSTS; pair++) {
		const unsigned int from = pair / HOSTS, to = pair % HOSTS;
		unsigned int best = PATHS, best_rank = 0; /* the lab's default path comes last */

		for (unsigned int i = 0; i < PATHS; i++) {
			const unsigned int rank = 2 * HOSTS * targets[i] + sources[i];

			if (rank > best_rank && has_host(targets[i], to) &&
			    (sources[i] == 0 || has_host(sources[i], from))) {
				best = i;
				best_rank = rank;
			}
		}
		assert_int_equal(pv_prefix_rules_route(rules, classes[from], classes[to]),
				 best + 1);
	}
	sim_down(&sim);
}

static int start_dpdk(void **state)
{
	(void)state;
	return pv_eal_start_private(256 << 20, NULL, 0, &error);
}

static int stop_dpdk(void **state)
{
	(void)state;
	pv_routes_free(tables[SRC]);
	pv_routes_free(tables[DST]);
	pv_eal_stop();
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			replies_take_a_path_that_meets_the_requirement_also_after_a_failover),
		cmocka_unit_test(a_reload_judges_the_sessions_that_exist),
		cmocka_unit_test(a_source_with_peers_limits_each_destination),
		cmocka_unit_test(a_site_sends_on_its_own_path_unless_a_requirement_forbids_that),
		cmocka_unit_test(nested_prefixes_give_what_a_plain_search_gives),
	};

	return cmocka_run_group_tests(tests, start_dpdk, stop_dpdk);
}
