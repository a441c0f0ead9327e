/* SPDX-License-Identifier: BSD-3-Clause */
/* Parses a link's encapsulation and addresses, and works out what its MTU leaves for pathval. */
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <strings.h>

#include "network/link.h"
#include "util/parse.h"

static const char *const names[] = { "udp", "ip", "ethernet" };

const char *pv_encapsulation_name(enum pv_encapsulation encapsulation)
{
	return names[encapsulation];
}

int pv_parse_encapsulation(const char *text, enum pv_encapsulation *out, struct pv_error *error)
{
	const int found = pv_parse_word(text, names, PV_COUNT(names), "an encapsulation", error);

	if (found < 0)
		return found;
	*out = (enum pv_encapsulation)found;
	return 0;
}

int pv_parse_link_address(const char *text, struct pv_link_form *form, struct pv_error *error)
{
	struct pv_mac mac;

	form->roams = strcasecmp(text, "any") == 0;
	if (form->roams && form->encapsulation != PV_IN_UDP)
		return pv_fail(error, EINVAL,
			       "only a link in udp can have an end without a fixed address; change "
			       "the encapsulation");
	if (form->roams)
		return 0;
	if (form->encapsulation != PV_IN_ETHERNET)
		return pv_parse_ip(text, &form->address, error);
	if (pv_parse_mac(text, &mac, error) < 0) {
		pv_error_append(error, "; in ethernet an end has its port's");
		return -EINVAL;
	}
	form->address = pv_address_of(&mac, sizeof(mac));
	return 0;
}

unsigned int pv_link_room(const struct pv_link_form *form)
{
	size_t room = form->mtu;

	if (form->encapsulation != PV_IN_ETHERNET)
		room -= form->address.len == PV_IPV6_LEN ? sizeof(struct ip6_hdr)
							 : sizeof(struct iphdr);
	if (form->encapsulation == PV_IN_UDP)
		room -= sizeof(struct udphdr);
	return (unsigned int)room;
}
