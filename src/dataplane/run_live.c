/* SPDX-License-Identifier: BSD-3-Clause */
#include "background.h"
#include "eal.h"
#include "ethdev.h"
#include "expiry.h"
#include "gateway.h"
#include "run.h"

/* An idle node sleeps for an eighth of the time that it has been idle, within these bounds. */
#define MIN_SLEEP_NS (10 * PV_NS_PER_US)
#define MAX_SLEEP_NS PV_NS_PER_MS
/* A sleep can take this much longer than asked: Linux's timer slack, and the wake-up. */
#define OVERSLEEP_NS (100 * PV_NS_PER_US)

#define REMINDER_NS (3600 * PV_NS_PER_S)

struct live {
	const struct pv_run *run;
	struct pv_port ports[PV_MAX_PORTS];
	unsigned int n_probed;
	struct rte_mempool *pool;
	uint64_t reminded_ns;
	cpu_set_t cpus; /* those of the process, before EAL pinned this thread */
};

/* Unless it is told, the LAN takes whatever any link can bring, and an ordinary frame. */
static struct pv_port_needs needs_of(const struct pv_wiring *wiring, int port)
{
	const struct pv_lan_wiring *lan = wiring->lan.next_hop.port == port ? &wiring->lan : NULL;
	struct pv_port_needs needs = { .mtu = lan != NULL ? RTE_ETHER_MTU : 0 };

	for (const struct pv_link_wiring *link = wiring->links;
	     link < wiring->links + wiring->n_links; link++) {
		const bool here = link->next_hop.port == port;

		if (here || lan != NULL)
			needs.mtu = PV_MAX(needs.mtu, link->form.mtu);
		needs.udp_checksums |= here && pv_link_needs_udp_checksums(&link->form);
		needs.multicast |= here && link->form.address.len == PV_IPV6_LEN;
	}
	for (unsigned int i = 0; lan != NULL && i < lan->n_addresses; i++)
		needs.multicast |= lan->addresses[i].address.len == PV_IPV6_LEN;
	if (lan != NULL && lan->mtu != 0)
		needs.mtu = lan->mtu;
	return needs;
}

static int blame_port(const struct pv_config *config, unsigned int port, struct pv_error *error)
{
	return pv_fail_in(error, -ENODEV, "%s:%u: ports: %s", config->file,
			  config->wiring.ports[port].line, config->wiring.ports[port].name);
}

/* Whether a started port can carry its links. */
static int check_port(const struct pv_config *config, int index, const struct pv_port *port,
		      struct pv_error *error)
{
	const struct pv_address mac = pv_address_of(&port->mac, sizeof(port->mac));
	const struct pv_wiring *wiring = &config->wiring;
	char texts[2][PV_ADDRESS_TEXT_SIZE];

	for (const struct pv_link_wiring *link = wiring->links;
	     link < wiring->links + wiring->n_links; link++) {
		if (link->next_hop.port != index)
			continue;
		if (port->mtu < link->form.mtu)
			return pv_fail(
				error, EMSGSIZE,
				"its MTU is %u, and its link has mtu %u; raise the interface's, or lower the link's in %s",
				port->mtu, link->form.mtu, config->network.file);
		if (link->form.encapsulation == PV_IN_ETHERNET &&
		    !pv_address_equal(&mac, &link->form.address))
			return pv_fail(
				error, EINVAL,
				"its MAC address is %s, and its link to %s has %s; change the link's in %s",
				pv_format_address(texts[0], &mac), link->peer,
				pv_format_address(texts[1], &link->form.address),
				config->network.file);
	}
	return 0;
}

static int open_ports(struct live *live, struct pv_error *error)
{
	const struct pv_config *config = live->run->config;
	const struct pv_wiring *wiring = &config->wiring;
	const unsigned int per_port =
		PV_ETHDEV_RX_DESCRIPTORS + PV_ETHDEV_TX_DESCRIPTORS + PV_BURST;
	unsigned int frames = wiring->n_ports * per_port + pv_node_max_held(live->run->node) +
			      PV_HOST_MAX_WAITING;
	size_t frame_len = 0;

	for (unsigned int i = 0; i < wiring->n_ports; i++, live->n_probed++)
		if (pv_ethdev_probe(&live->ports[i], wiring->ports[i].device,
				    needs_of(wiring, (int)i).mtu, &frame_len, error) < 0)
			return blame_port(config, i, error);
	if (config->role != PV_ROLE_ROUTER)
		frames += 2 * PV_GATEWAY_QUEUE_LEN;
	live->pool = pv_pool_new(frames, frame_len, error);
	if (live->pool == NULL)
		return -ENOMEM;
	for (unsigned int i = 0; i < wiring->n_ports; i++)
		if (pv_ethdev_start(&live->ports[i], needs_of(wiring, (int)i), live->pool, error) <
			    0 ||
		    check_port(config, (int)i, &live->ports[i], error) < 0)
			return blame_port(config, i, error);
	return 0;
}

static void remind(const struct pv_run *run)
{
	struct pv_error warning;

	for (uint32_t i = 0; i < run->node->n_sessions; i++)
		if (pv_session_ends_soon(run->node, run->node->sessions[i],
					 pv_clock_ns(CLOCK_REALTIME), &warning))
			run->say("warning: %s", warning.message);
}

/* What may block or log, on the background thread. */
static void look_around(void *context)
{
	struct live *live = context;
	const struct pv_run *run = live->run;

	for (unsigned int i = 0; i < live->n_probed; i++) {
		const bool down = !pv_ethdev_has_link(&live->ports[i]);

		if (__atomic_exchange_n(&live->ports[i].down, down, __ATOMIC_RELAXED) != down)
			run->say("the link of the port %s is %s", run->config->wiring.ports[i].name,
				 down ? "down" : "up");
	}
	if (pv_clock_ns(CLOCK_MONOTONIC) - live->reminded_ns >= REMINDER_NS) {
		live->reminded_ns += REMINDER_NS;
		remind(run);
	}
}

/* Sleeps, but not past the worker's next timer. Returns for how long. */
static uint64_t doze(const struct pv_loop *loop, uint64_t idle_ns)
{
	uint64_t left_ns = pv_time_before(pv_worker_due(pv_loop_worker(loop)),
					  pv_clock_ns(CLOCK_REALTIME) + OVERSLEEP_NS);
	uint64_t sleep_ns = PV_MIN(PV_MIN(MIN_SLEEP_NS + idle_ns / 8, MAX_SLEEP_NS), left_ns);

	if (sleep_ns != 0)
		nanosleep(&(struct timespec){ .tv_nsec = (long)sleep_ns }, NULL);
	return sleep_ns;
}

static void serve(const struct pv_run *run, struct pv_loop *loop, bool busy_poll)
{
	uint64_t idle_ns = 0;

	while (!*run->stop) {
		if (pv_loop_step(loop) != 0)
			idle_ns = 0;
		else if (!busy_poll)
			idle_ns += doze(loop, idle_ns);
	}
	pv_loop_flush(loop);
}

static int run_loop(struct live *live, bool busy_poll, struct pv_error *error)
{
	const struct pv_run *run = live->run;
	const struct pv_config *config = run->config;
	struct pv_loop_setup setup = {
		.node = run->node, .wiring = &config->wiring, .pool = live->pool, .on_wires = true
	};
	struct pv_background background;
	struct pv_loop *loop;
	uint64_t missed = 0;
	int ret;

	for (unsigned int i = 0; i < live->n_probed; i++)
		setup.ports[i] = &live->ports[i];
	loop = pv_loop_new(&setup, error);
	if (loop == NULL)
		return -ENOMEM;
	background = (struct pv_background){ .worker = pv_loop_worker(loop),
					     .tick = look_around,
					     .context = live };
	if (pv_background_start(&background, &live->cpus, error) < 0) {
		pv_loop_free(loop);
		return -EAGAIN;
	}
	pv_eal_show_warnings(true);
	run->say("%s is running on %u port%s, with the %s back end", config->self->name,
		 live->n_probed, live->n_probed == 1 ? "" : "s", pv_aes_name(run->node->aes));
	serve(run, loop, busy_poll);
	pv_background_stop(&background);
	pv_eal_show_warnings(false);

	for (unsigned int i = 0; i < live->n_probed; i++)
		missed += pv_ethdev_missed(&live->ports[i]);
	ret = run->report(run, loop, missed, error);
	pv_loop_free(loop);
	return ret;
}

int pv_run_live(const struct pv_run *run, bool busy_poll, struct pv_error *error)
{
	const struct pv_config *config = run->config;
	struct live live = { .run = run, .reminded_ns = pv_clock_ns(CLOCK_MONOTONIC) };
	int ret = pv_config_check_ports(config, error);

	sched_getaffinity(0, sizeof(live.cpus), &live.cpus);
	if (ret == 0)
		ret = pv_eal_start(config->self->name, &config->wiring, run->eal_args,
				   run->n_eal_args, error);
	if (ret == 0)
		ret = open_ports(&live, error);
	if (ret == 0)
		ret = run_loop(&live, busy_poll, error);
	for (unsigned int i = 0; i < live.n_probed; i++)
		pv_ethdev_close(&live.ports[i]);
	pv_eal_stop();
	return ret;
}
