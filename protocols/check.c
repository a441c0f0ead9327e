/* SPDX-License-Identifier: BSD-3-Clause */
/* Holds the rules for a protocol's table, each with the words that say how to meet it. */
#include "protocols/check.h"
#include "protocols/list.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

/* Names go unescaped into files, command lines, CSV and the labels of metrics. */
static bool is_name(const char *name, const char *alphabet)
{
	return name != NULL && strspn(name, LETTERS) != 0 && name[strspn(name, alphabet)] == '\0' &&
	       strlen(name) < PV_NAME_SIZE;
}

static bool are_counters(const char *const *names, unsigned int count)
{
	bool fine = count <= PV_MAX_COUNTERS && (count == 0 || names != NULL);

	for (unsigned int i = 0; fine && i < count; i++)
		fine = is_name(names[i], LETTERS DIGITS "_");
	return fine;
}

static bool are_options(const struct pv_option *options, unsigned int count)
{
	bool fine = count <= PV_MAX_OPTIONS && (count == 0 || options != NULL);

	for (unsigned int i = 0; fine && i < count; i++)
		fine = is_name(options[i].name, LETTERS DIGITS "_") && options[i].meaning != NULL &&
		       options[i].scopes != 0;
	return fine;
}

/* Some reports list a protocol's counters and those of its sessions together. */
static bool counters_differ(const struct pv_protocol *protocol)
{
	for (unsigned int i = 0; i < protocol->session.n_counters; i++)
		if (pv_find_word(protocol->session.counters[i], protocol->counters,
				 protocol->n_counters) >= 0)
			return false;
	return true;
}

/* Returns what the table of @protocol lacks, or NULL. */
static const char *find_lack(const struct pv_protocol *protocol)
{
	const bool confirms = (protocol->kinds & PV_KIND_BIT(PV_KIND_CONFIRMATION)) != 0;
	const bool hears = confirms || (protocol->kinds & PV_KIND_BIT(PV_KIND_ERROR)) != 0;
	const struct pv_instance_ops *instance = &protocol->instance;
	const struct pv_packet_ops *packet = &protocol->packet;
	const struct {
		bool met;
		const char *need;
	} rules[] = {
		{ is_name(protocol->name, LETTERS DIGITS "-"),
		  "a short name of lower-case letters, digits and hyphens" },
		{ protocol->id != 0, "an id, such as one from 240 to 254" },
		{ protocol->summary != NULL, "a summary" },
		{ (protocol->kinds & PV_KIND_BIT(PV_KIND_DATA)) != 0, "PV_KIND_DATA in its kinds" },
		{ protocol->format.header_len && protocol->format.dissect,
		  "format.header_len and format.dissect" },
		{ protocol->setup.grant && protocol->setup.open, "setup.grant and setup.open" },
		{ instance->attach && instance->detach, "instance.attach and instance.detach" },
		{ packet->originate && packet->validate && packet->update,
		  "packet.originate, packet.validate and packet.update" },
		{ !protocol->format.read_packet_id == !protocol->format.leg_id,
		  "both of format.read_packet_id and format.leg_id, or neither" },
		{ (protocol->format.receipt_len != NULL) == confirms,
		  "both of format.receipt_len and PV_KIND_CONFIRMATION, or neither" },
		{ (packet->feedback != NULL) == hears,
		  "packet.feedback if, and only if, it has confirmations or errors" },
		{ packet->poll ||
			  !(instance->max_held || instance->oldest_held || instance->background),
		  "packet.poll, since it holds packets or works in the background" },
		{ !protocol->has_tags || protocol->setup.delegate, "setup.delegate, for has_tags" },
		{ !protocol->retroactive || protocol->setup.audit, "setup.audit, for retroactive" },
		{ are_options(protocol->options, protocol->n_options),
		  "at most 8 options, each with a lower-case name, a meaning and a scope" },
		{ are_counters(protocol->counters, protocol->n_counters) &&
			  are_counters(protocol->session.counters, protocol->session.n_counters) &&
			  counters_differ(protocol),
		  "at most 16 counters of each sort, with lower-case names that all differ" },
	};

	for (size_t i = 0; i < PV_COUNT(rules); i++)
		if (!rules[i].met)
			return rules[i].need;
	return NULL;
}

int pv_protocol_check(const struct pv_protocol *protocol, struct pv_error *error)
{
	const char *lack = find_lack(protocol);
	const struct pv_protocol *other;

	if (lack != NULL)
		return pv_fail(error, EINVAL, "the protocol '%s' needs %s",
			       protocol->name != NULL ? protocol->name : "", lack);
	for (unsigned int i = 0; (other = pv_protocol_at(i)) != NULL && other != protocol; i++) {
		if (strcmp(other->name, protocol->name) == 0)
			return pv_fail(error, EEXIST,
				       "two protocols are called '%s'; change the name in yours",
				       protocol->name);
		if (other->id == protocol->id)
			return pv_fail(
				error, EEXIST,
				"the protocols '%s' and '%s' both have the id %u; give yours "
				"a free one from 240 to 254",
				other->name, protocol->name, protocol->id);
	}
	return 0;
}
