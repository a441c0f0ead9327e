/* SPDX-License-Identifier: BSD-3-Clause */
/* What a live node is doing, and the records of its trace. */
#include "crew.h"
#include "expiry.h"
#include "view.h"

#define FORMAT_VERSION 1

static json_t *mac_json(const struct pv_mac *mac)
{
	const struct pv_address address = pv_address_of(mac, sizeof(*mac));
	char text[PV_ADDRESS_TEXT_SIZE];

	return json_string(pv_format_address(text, &address));
}

static json_t *port_json(const struct pv_view *view, size_t index)
{
	const struct pv_port_wiring *wiring = &view->config->wiring.ports[index];
	const struct pv_port *port = &view->ports[index];

	return json_pack("{s:s, s:s, s:o, s:i, s:i, s:b, s:b}", "name", wiring->name, "device",
			 wiring->device, "mac", mac_json(&port->mac), "mtu", (int)port->mtu,
			 "queues", (int)port->n_queues, "hands_off", port->spread, "up",
			 !pv_port_is_down(port));
}

static json_t *link_json(const struct pv_view *view, size_t index)
{
	const struct pv_wiring *wiring = &view->config->wiring;
	const struct pv_link_wiring *link = &wiring->links[index];
	struct pv_mac mac;
	const bool known = pv_loop_next_hop(view->loops[0], index, &mac);

	return json_pack("{s:s, s:s, s:s, s:o}", "peer", link->peer, "port",
			 wiring->ports[link->next_hop.port].name, "encapsulation",
			 pv_encapsulation_name(link->form.encapsulation), "next_hop_mac",
			 known ? mac_json(&mac) : json_null());
}

static json_t *session_json(const struct pv_view *view, size_t index)
{
	const struct pv_session *session = view->node->sessions[index];
	char until[PV_TIME_TEXT_SIZE];

	return json_pack("{s:s, s:s, s:s, s:i, s:i, s:s}", "source", session->source, "name",
			 session->name, "protocol", session->protocol->name, "hops",
			 (int)session->hops, "mtu", (int)session->mtu, "good_until",
			 pv_format_time(until, pv_session_end_ns(view->node, session)));
}

static json_t *list_of(const struct pv_view *view, size_t count,
		       json_t *(*element)(const struct pv_view *, size_t))
{
	json_t *list = json_array();
	int ret = 0;

	for (size_t i = 0; i < count; i++)
		ret |= json_array_append_new(list, element(view, i));
	return pv_json_unless(list, ret);
}

json_t *pv_view_status(const struct pv_view *view)
{
	const struct pv_config *config = view->config;

	/* clang-format off */
	return json_pack("{s:i, s:s, s:s, s:s, s:I, s:s, s:i, s:o, s:o, s:o}",
		"version", FORMAT_VERSION,
		"node", config->self->name,
		"role", pv_role_name(config->role),
		"release", pv_version(),
		"uptime_s", (json_int_t)((pv_clock_ns(CLOCK_MONOTONIC) - view->started_ns) / PV_NS_PER_S),
		"backend", pv_aes_name(view->node->aes),
		"workers", (int)view->n_loops,
		"ports", list_of(view, config->wiring.n_ports, port_json),
		"links", list_of(view, config->wiring.n_links, link_json),
		"paths", list_of(view, view->node->n_sessions, session_json));
	/* clang-format on */
}

static const char *peer_on(const struct pv_wiring *wiring, uint16_t interface)
{
	for (size_t i = 0; i < wiring->n_links; i++)
		if (wiring->links[i].form.interface == interface)
			return wiring->links[i].peer;
	return NULL;
}

static json_t *record_json(const struct pv_view *view, const struct pv_trace_record *record)
{
	const struct pv_wiring *wiring = &view->config->wiring;
	const struct pv_protocol *protocol = view->node->protocols[record->protocol];

	/* clang-format off */
	return json_pack("{s:I, s:i, s:s, s:i, s:s?, s:s?, s:s?, s:s?, s:s?}",
		"time_ns", (json_int_t)record->time_ns,
		"worker", (int)record->worker,
		"verdict", pv_verdict_name(record->verdict),
		"bytes", (int)record->len,
		"protocol", protocol != NULL ? protocol->name : NULL,
		"path", record->session != NULL ? record->session->name : NULL,
		"from", record->leaving ? NULL : peer_on(wiring, record->interface),
		"to", record->leaving ? peer_on(wiring, record->interface) : NULL,
		"port", record->port != PV_NO_PORT ? wiring->ports[record->port].name : NULL);
	/* clang-format on */
}

json_t *pv_view_trace(const struct pv_view *view)
{
	struct pv_trace_record record;
	json_t *list = json_array();
	int ret = 0;

	while (pv_crew_read_trace(view->crew, &record))
		ret |= json_array_append_new(list, record_json(view, &record));
	return pv_json_unless(list, ret);
}
