/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the settings of a node that are legal, but probably unintended or too tight. */
#include <inttypes.h>

#include "apps/common/cli.h"
#include "apps/common/warnings.h"
#include "config/settings.h"
#include "inband/charter.h"
#include "protocols/list.h"

/* Warns if a source cannot ask for all its paths' next keys before their epoch begins. */
static void warn_of_late_renewals(const struct pv_config *config)
{
	const struct pv_timing *timing = &config->network.timing;
	/* The first second's requests leave at once, but only if the source has had a rest. */
	const uint64_t window_ns =
		PV_MIN(pv_renewal_lead_ns(timing) + PV_NS_PER_S, timing->epoch_ns);
	const uint64_t needed =
		(config->n_paths * PV_NS_PER_S + window_ns - 1) / window_ns * PV_OWN_SETUP_SHARE;

	if (needed <= config->settings.setup_rate)
		return;
	if (needed <= PV_MAX_SETUP_RATE)
		pv_cli_log("warning: %s: setup_rate: %zu paths cannot all be renewed before each "
			   "epoch, so some will go down; raise it to %" PRIu64
			   " on all their nodes, or raise epoch_length in %s",
			   config->file, config->n_paths, needed, config->network.file);
	else
		pv_cli_log("warning: %s: setup_rate: %zu paths cannot all be renewed before each "
			   "epoch at any rate, so some will go down; raise epoch_length in %s",
			   config->file, config->n_paths, config->network.file);
}

static void warn_of_slow_probes(const struct pv_config *config)
{
	const uint64_t interval_ns = config->settings.probe_interval_ns;
	const uint64_t needed_ns = config->n_paths * PV_NS_PER_S / PV_MAX_PROBE_RATE;

	if (interval_ns != 0 && interval_ns < needed_ns)
		pv_cli_log(
			"warning: %s: probe_interval: a node sends at most %u probes a second, so "
			"it probes each of %zu paths only every %" PRIu64
			" ms, and notices failures later; raise it to that",
			config->file, PV_MAX_PROBE_RATE, config->n_paths,
			(needed_ns + PV_NS_PER_MS - 1) / PV_NS_PER_MS);
}

/* Warns of the settings with which a live node cannot keep up. */
static void warn_of_limits(const struct pv_config *config)
{
	const struct pv_node_settings *settings = &config->settings;
	const size_t n_peers = config->n_remotes - config->n_paths;

	if (pv_config_has_role(config, PV_ROLE_SOURCE) && config->session_file == NULL)
		warn_of_late_renewals(config);
	if (pv_config_has_role(config, PV_ROLE_SOURCE))
		warn_of_slow_probes(config);
	if (n_peers > settings->max_sessions)
		pv_cli_log("warning: %s: max_sessions: not all of its %zu peers can have a path; "
			   "raise it",
			   config->file, n_peers);
	if (settings->gateway && settings->confirm_timeout_ns <= settings->confirm_delay_ns)
		pv_cli_log("warning: %s: confirm_timeout: packets time out while a peer with this "
			   "confirm_delay still holds their receipts; raise it",
			   config->file);
}

/* Warns if this node is revoked, or else of each of its paths that has a revoked node. */
static void warn_of_revoked(const struct pv_config *config)
{
	struct pv_error error;

	if (pv_config_check_self(config, &error) < 0) {
		pv_cli_log("warning: this node carries nothing, and will not start: %s",
			   error.message);
		return;
	}
	for (size_t i = 0; i < config->n_paths; i++) {
		const struct pv_remote *remote = &config->remotes[i];
		const struct pv_net_node *revoked = pv_path_revoked_node(&remote->path);

		if (revoked != NULL)
			pv_cli_log("warning: %s:%u: paths: '%s' is down, since %s is revoked",
				   config->file, remote->line, remote->path.name, revoked->name);
	}
}

void pv_warn_about_config(const struct pv_config *config, bool live)
{
	const struct pv_protocol *protocol;

	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++) {
		if (!pv_config_serves(config, protocol))
			continue;
		if (protocol->forgeable != NULL && config->settings.allow_forgeable)
			pv_cli_log("warning: %s: %s", config->file, protocol->forgeable);
		if (protocol->routers_hold_sessions && !live && config->session_file == NULL)
			pv_cli_log(
				"warning: %s: without a session_file it drops all of %s; add one",
				config->file, protocol->name);
	}
	for (size_t i = 0; i < config->n_remarks; i++)
		if (!config->remarks[i].harmless)
			pv_cli_log("warning: %s", config->remarks[i].text.message);
	warn_of_revoked(config);
	if (!live)
		return;
	for (size_t i = 0; i < config->policy.n_rules; i++)
		if (config->policy.rules[i].until_ns <= pv_clock_ns(CLOCK_REALTIME))
			pv_cli_log(
				"warning: %s:%u: until: it has passed, so the rule allows no path; "
				"move it on, or remove the rule",
				config->file, config->policy.rules[i].line);
	warn_of_limits(config);
}
