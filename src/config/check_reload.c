/* SPDX-License-Identifier: BSD-3-Clause */
/* Lists what a reload cannot change: the node's identity, ports, process and table sizes. */
#include "config/config.h"
#include "network/revoked.h"

/* Compares two strings, either of which may be NULL. */
static bool same_text(const char *a, const char *b)
{
	return a != NULL && b != NULL ? strcmp(a, b) == 0 : a == b;
}

static bool same_ports(const struct pv_port_config *a, const struct pv_port_config *b)
{
	bool same = a->n_ports == b->n_ports;

	for (unsigned int i = 0; same && i < a->n_ports; i++)
		same = strcmp(a->ports[i].name, b->ports[i].name) == 0 &&
		       strcmp(a->ports[i].device, b->ports[i].device) == 0 &&
		       strcmp(a->ports[i].interface, b->ports[i].interface) == 0;
	return same;
}

int pv_config_check_reload(const struct pv_config *config, const struct pv_config *running,
			   struct pv_error *error)
{
#define SAME(field) (memcmp(&config->field, &running->field, sizeof(config->field)) == 0)
	const struct {
		const char *name;
		bool same;
		bool of_network; /* the setting is in the network file */
	} fixed[] = {
		{ "name", strcmp(config->self->name, running->self->name) == 0, false },
		{ "role", SAME(roles), false },
		{ "id", SAME(self->id), true },
		{ "public_key", SAME(self->key), true },
		{ "epoch_length", SAME(network.timing.epoch_ns), true },
		{ "lifetime", SAME(network.timing.lifetime_ns), true },
		{ "skew", SAME(network.timing.skew_ns), true },
		{ "ports", same_ports(&config->port_config, &running->port_config), false },
		{ "lan: port", SAME(port_config.lan.next_hop.port), false },
		{ "lan: mtu", SAME(port_config.lan.mtu), false },
		{ "service: sides: port", SAME(port_config.service.ports), false },
		{ "service: max_waiting", SAME(port_config.service.max_waiting), false },
		{ "service_mtu", SAME(port_config.service.mtu), true },
		{ "cores", SAME(process.cores.count) && SAME(process.cores.cpu), false },
		{ "control_socket",
		  same_text(config->process.control_socket, running->process.control_socket),
		  false },
		{ "metrics", SAME(process.metrics_port) && SAME(process.metrics_address), false },
		{ "replay", SAME(settings.replay), false },
		{ "replay_rate", SAME(settings.replay_rate), false },
		{ "confirm_store", SAME(settings.confirm_store), false },
		{ "confirm_delay", SAME(settings.confirm_delay_ns), false },
		{ "confirm_timeout", SAME(settings.confirm_timeout_ns), false },
		{ "max_sessions", SAME(settings.max_sessions), false },
		{ "audit_log",
		  running->audit_file == NULL ||
			  (same_text(config->audit_file, running->audit_file) &&
			   SAME(audits_in_memory)),
		  false },
		{ "evidence",
		  running->evidence.folder == NULL ||
			  same_text(config->evidence.folder, running->evidence.folder),
		  false },
	};
#undef SAME

	for (size_t i = 0; i < PV_COUNT(fixed); i++)
		if (!fixed[i].same)
			return pv_fail(error, EINVAL,
				       "%s: %s: a reload cannot change this; put it back, or "
				       "restart the node",
				       fixed[i].of_network ? config->network.file : config->file,
				       fixed[i].name);
	return pv_revoked_check_reload(&config->network, &running->network, error);
}
