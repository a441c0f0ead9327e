/* SPDX-License-Identifier: BSD-3-Clause */
#include "settings.h"
#include "parse.h"

int pv_settings_set(const char *text, const char *name, struct pv_node_settings *settings,
		    struct pv_error *error)
{
	if (strcmp(name, "allow_forgeable") == 0)
		return pv_parse_switch(text, &settings->allow_forgeable, error);
	if (strcmp(name, "replay") == 0)
		return pv_parse_switch(text, &settings->replay, error);
	if (strcmp(name, "replay_rate") == 0)
		return pv_parse_number(text, 1000, PV_MAX_REPLAY_RATE, &settings->replay_rate,
				       error);
	if (strcmp(name, "confirm_store") == 0)
		return pv_parse_number(text, PV_BURST, 1U << 28, &settings->store_packets, error);
	if (strcmp(name, "confirm_delay") == 0)
		return pv_parse_duration(text, 0, PV_NS_PER_S, &settings->confirm_delay_ns, error);
	if (strcmp(name, "confirm_timeout") == 0)
		return pv_parse_duration(text, PV_NS_PER_MS, 600 * PV_NS_PER_S,
					 &settings->confirm_timeout_ns, error);
	if (strcmp(name, "audit_records") == 0)
		return pv_parse_number(text, PV_BURST, UINT32_MAX, &settings->audit_records, error);
	if (strcmp(name, "audit_epochs") == 0)
		return pv_parse_number(text, 0, UINT32_MAX, &settings->audit_epochs, error);
	return -ENOENT;
}
