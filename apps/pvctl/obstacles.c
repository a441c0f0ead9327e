/* SPDX-License-Identifier: BSD-3-Clause */
/* Tries the steps of a node's start that can fail, in forms that change nothing. */
#include <limits.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "apps/pvctl/obstacles.h"
#include "core/audit_file.h"
#include "core/confirm_store.h"
#include "core/replay.h"
#include "daemon/control_socket.h"
#include "daemon/metrics_server.h"
#include "dataplane/eal/devargs.h"
#include "dataplane/port/kernel_port.h"
#include "dataplane/port/live_ports.h"
#include "dataplane/port/socket_port.h"
#include "evidence/journal.h"
#include "provision/audited_paths.h"
#include "provision/open.h"

/* Adds @error as an obstacle to a start, if @ret is negative. */
static void note_failure(int ret, const struct pv_error *error, struct pv_findings *findings)
{
	if (ret < 0)
		pv_note(findings, PV_FATAL, "a start would fail: %s", error->message);
}

/* Fails if two links in Ethernet give one port different MAC addresses. */
static int check_mac_addresses(const struct pv_config *config, struct pv_error *error)
{
	const struct pv_link_config *first[PV_MAX_PORTS] = { NULL };

	for (size_t i = 0; i < config->port_config.n_links; i++) {
		const struct pv_link_config *link = &config->port_config.links[i];
		const int port = link->next_hop.port;

		if (port == PV_NO_PORT || link->form.encapsulation != PV_IN_ETHERNET)
			continue;
		if (first[port] == NULL)
			first[port] = link;
		if (!pv_address_equal(&first[port]->form.address, &link->form.address))
			return pv_fail(
				error, EINVAL,
				"%s: links: those to %s and %s share a port, but not its MAC "
				"address; change one in %s",
				config->file, first[port]->peer, link->peer, config->network.file);
	}
	return 0;
}

void pvctl_find_obstacles_in_files(const struct pv_config *config, struct pv_findings *findings)
{
	struct pv_error error;

	if (pv_config_check_ports(config, &error) < 0)
		pv_note(findings, PV_FATAL, "%s: %s",
			config->port_config.n_ports == 0
				? "it can run only on captures"
				: "a start on its ports, or a reload, would fail",
			error.message);
	note_failure(check_mac_addresses(config, &error), &error, findings);
	if (config->session_file == NULL)
		note_failure(pv_config_check_in_band(config, &error), &error, findings);
}

/* Fails if the replay filter and the confirmation stores are more than the process can have. */
static int check_memory(const struct pv_config *config, struct pv_protocol_uses uses,
			struct pv_error *error)
{
	const struct pv_node_settings *settings = &config->settings;
	size_t most = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
	size_t filter = 0, stores = 0;
	struct rlimit limit;

	if (getrlimit(RLIMIT_AS, &limit) == 0)
		most = PV_MIN(most, limit.rlim_cur);
	if (uses.filter && settings->replay)
		filter = pv_replay_memory_len(&settings->timing, settings->replay_rate);
	if (uses.receipts && settings->gateway)
		stores = pv_config_workers(config) *
			 pv_confirm_store_live_memory_len(settings->confirm_store);
	if (filter + stores < most)
		return 0;
	return pv_fail(error, ENOMEM,
		       "%s: %s: the node's tables take %zu MB, and it can have %zu MB; lower it",
		       config->file, filter > stores ? "replay_rate" : "confirm_store",
		       (filter + stores) >> 20, most >> 20);
}

static void check_audit_log(const struct pv_config *config, struct pv_findings *findings)
{
	struct pv_error error;

	if (pv_audit_file_check(config->audit_file, config->settings.audit_records, &error) < 0)
		note_failure(pv_fail_in(&error, -EIO, "%s: audit_log", config->file), &error,
			     findings);
	else if (config->session_file == NULL && pv_audited_paths_check(config, &error) < 0)
		pv_note(findings, PV_FATAL, "no audited path could be set up: %s: audit_log: %s",
			config->file, error.message);
}

/* Asks the node that is running on the control socket whether it would reload from @config. */
static void ask_about_reload(const struct pv_config *config, struct pv_findings *findings)
{
	const bool relative = config->file[0] != '/';
	char folder[PATH_MAX] = "";
	struct pv_error error;
	json_t *answer;

	if (relative && getcwd(folder, sizeof(folder)) == NULL)
		folder[0] = '\0';
	answer = pv_control_ask(config->process.control_socket,
				json_pack("{s:s, s:s++}", "command", "check_reload", "file", folder,
					  relative ? "/" : "", config->file),
				&error);
	if (answer == NULL)
		pv_note(findings, PV_DOUBTFUL,
			"%s: a node is running, and does not say whether it would reload: %s",
			config->file, error.message);
	else if (json_object_get(answer, "obstacle") != NULL)
		pv_note(findings, PV_FATAL, "a node is running on %s, and a reload would fail: %s",
			config->process.control_socket, pv_json_text(answer, "obstacle"));
	else
		pv_note(findings, PV_FINE, "the node is running, and would take these files");
	json_decref(answer);
}

void pvctl_find_obstacles_on_host(const struct pv_config *config, struct pv_findings *findings)
{
	const struct pv_protocol_uses uses = pv_config_protocol_uses(config);
	struct pv_error error;
	const int ret = pv_control_socket_check(config, &error);

	if (ret == -EEXIST) {
		ask_about_reload(config, findings);
	} else {
		note_failure(ret, &error, findings);
		note_failure(pv_metrics_check(config, &error), &error, findings);
	}
	note_failure(check_memory(config, uses, &error), &error, findings);
	if (config->evidence.folder != NULL)
		note_failure(pv_journal_check(config, &error), &error, findings);
	if (uses.audits && config->audit_file != NULL)
		check_audit_log(config, findings);
}

/* Reads the state of the Linux interface that @port runs on. Returns false if it has none. */
static bool read_interface(const struct pv_device_config *port, struct pv_interface *interface)
{
	struct pv_socket_settings settings;
	struct pv_error error;

	if (!pv_is_socket_port(port))
		return !pv_device_has_driver(port->device, PV_TAP) &&
		       pv_interface_read(pv_kernel_interface(port->device), interface);
	return pv_socket_settings_read(&settings, port, (struct pv_port_needs){ .queues = 1 },
				       &error) == 0 &&
	       pv_socket_port_find(settings.interface, interface, &error) == 0;
}

void pvctl_find_obstacles_at_port(const struct pv_config *config, unsigned int index,
				  struct pv_findings *findings)
{
	struct pv_interface interface;
	struct pv_error error;

	/* pv_preflight_port() has a finding of its own for the MTU. */
	if (read_interface(&config->port_config.ports[index], &interface) &&
	    pv_live_port_check(config, index,
			       &(struct pv_port){ .mac = interface.mac, .mtu = UINT16_MAX },
			       &error) < 0)
		pv_note(findings, PV_FATAL, "%s", error.message);
}
