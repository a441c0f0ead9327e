/* SPDX-License-Identifier: BSD-3-Clause */
/* Parses each setting of a node within its limits. */
#include "config/settings.h"
#include "util/parse.h"

/* Parses a duration, or "off" as 0. */
static int parse_probe_interval(const char *text, uint64_t *out_ns, struct pv_error *error)
{
	bool on;

	*out_ns = 0;
	if (pv_parse_switch(text, &on, error) == 0 && !on)
		return 0;
	if (pv_parse_duration(text, 20 * PV_NS_PER_MS, 60 * PV_NS_PER_S, out_ns, error) == 0)
		return 0;
	pv_error_append(error, ", or off");
	return -EINVAL;
}

int pv_settings_set(const char *text, const char *name, struct pv_node_settings *settings,
		    struct pv_error *error)
{
	if (strcmp(name, "allow_forgeable") == 0)
		return pv_parse_switch(text, &settings->allow_forgeable, error);
	if (strcmp(name, "locate") == 0)
		return pv_parse_switch(text, &settings->locate, error);
	if (strcmp(name, "replay") == 0)
		return pv_parse_switch(text, &settings->replay, error);
	if (strcmp(name, "replay_rate") == 0)
		return pv_parse_number(text, 1000, PV_MAX_REPLAY_RATE, &settings->replay_rate,
				       error);
	if (strcmp(name, "confirm_store") == 0)
		return pv_parse_number(text, PV_BURST, 1U << 28, &settings->confirm_store, error);
	if (strcmp(name, "confirm_delay") == 0)
		return pv_parse_duration(text, 0, PV_MAX_CONFIRM_DELAY_NS,
					 &settings->confirm_delay_ns, error);
	if (strcmp(name, "confirm_timeout") == 0)
		return pv_parse_duration(text, PV_NS_PER_MS, 600 * PV_NS_PER_S,
					 &settings->confirm_timeout_ns, error);
	if (strcmp(name, "audit_records") == 0)
		return pv_parse_number(text, PV_BURST, UINT32_MAX, &settings->audit_records, error);
	if (strcmp(name, "audit_epochs") == 0)
		return pv_parse_number(text, 0, UINT32_MAX, &settings->audit_epochs, error);
	if (strcmp(name, "max_sessions") == 0)
		return pv_parse_number(text, 4, PV_MAX_SESSIONS, &settings->max_sessions, error);
	if (strcmp(name, "setup_rate") == 0)
		return pv_parse_number(text, 8, PV_MAX_SETUP_RATE, &settings->setup_rate, error);
	if (strcmp(name, "probe_interval") == 0)
		return parse_probe_interval(text, &settings->probe_interval_ns, error);
	if (strcmp(name, "probe_timeout") == 0)
		return pv_parse_duration(text, 50 * PV_NS_PER_MS, 600 * PV_NS_PER_S,
					 &settings->probe_timeout_ns, error);
	return -ENOENT;
}
