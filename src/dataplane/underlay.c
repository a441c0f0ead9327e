/* SPDX-License-Identifier: BSD-3-Clause */
#include <stdlib.h>

#include "underlay.h"

#define OUTER_TTL 64

void pv_link_init(struct pv_link *link, const struct pv_link_wiring *wiring,
		  const struct pv_mac *mac)
{
	const uint32_t arriving[2] = { wiring->peer_address, wiring->address };

	*link = (struct pv_link){
		.outer.to = wiring->next_hop.mac,
		.outer.from = *mac,
		.outer.ip = { .version_ihl = RTE_IPV4_VHL_DEF,
			      .ttl = OUTER_TTL,
			      .protocol = IPPROTO_UDP },
		.arriving = pv_load(arriving, sizeof(arriving)),
		.interface = wiring->interface,
		.mtu = wiring->mtu,
		.port = wiring->next_hop.port,
	};
	pv_put16(&link->outer.ether_type, RTE_ETHER_TYPE_IPV4);
	pv_put16(&link->outer.ip.fragment, RTE_IPV4_HDR_DF_FLAG);
	memcpy(link->outer.ip.source, &wiring->address, sizeof(wiring->address));
	memcpy(link->outer.ip.destination, &wiring->peer_address, sizeof(wiring->peer_address));
	pv_put16(&link->outer.udp.destination, wiring->udp_port);
	link->ip_sum = pv_ipv4_sum(&link->outer.ip);
}

static int by_arriving(const void *first, const void *second)
{
	const struct pv_link *a = first, *b = second;

	return (a->arriving > b->arriving) - (a->arriving < b->arriving);
}

int pv_underlay_init(struct pv_underlay *underlay, const struct pv_wiring *wiring,
		     const struct pv_mac *macs)
{
	*underlay = (struct pv_underlay){ .n_links = wiring->n_links, .n_interfaces = 1 };
	underlay->links = calloc(wiring->n_links, sizeof(*underlay->links));
	for (size_t i = 0; i < wiring->n_links; i++)
		underlay->n_interfaces =
			PV_MAX(underlay->n_interfaces, wiring->links[i].interface + 1U);
	underlay->by_interface = calloc(underlay->n_interfaces, sizeof(struct pv_link *));
	if (underlay->links == NULL || underlay->by_interface == NULL)
		return -ENOMEM;

	for (size_t i = 0; i < wiring->n_links; i++)
		pv_link_init(&underlay->links[i], &wiring->links[i],
			     &macs[wiring->links[i].next_hop.port]);
	qsort(underlay->links, underlay->n_links, sizeof(*underlay->links), by_arriving);
	for (size_t i = 0; i < wiring->n_links; i++)
		underlay->by_interface[underlay->links[i].interface] = &underlay->links[i];
	underlay->recent = underlay->links;
	return 0;
}

void pv_underlay_clear(struct pv_underlay *underlay)
{
	free(underlay->links);
	free(underlay->by_interface);
	*underlay = (struct pv_underlay){ 0 };
}

const struct pv_link *pv_underlay_search(const struct pv_underlay *underlay, uint64_t arriving)
{
	const struct pv_link wanted = { .arriving = arriving };

	return bsearch(&wanted, underlay->links, underlay->n_links, sizeof(wanted), by_arriving);
}

bool pv_udp_checksum_is_right(const struct pv_outer *outer)
{
	const uint8_t *bytes = outer->ip.source; /* the addresses, and then the datagram */
	size_t len = 2 * sizeof(outer->ip.source) + pv_get16(&outer->udp.len), at;
	uint64_t sum = (IPPROTO_UDP << 8) + pv_load(&outer->udp.len, 2);

	for (at = 0; at + 4 <= len; at += 4)
		sum += pv_load(bytes + at, 4);
	sum += pv_load(bytes + at, len - at);
	return pv_checksum_fold(sum) == UINT16_MAX;
}
