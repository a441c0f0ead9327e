/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the settings of evidence in a node's file. */
#include "config/read.h"

#define DAY_NS (86400 * PV_NS_PER_S)
#define DEFAULT_INTERVAL_MS 60000
#define DEFAULT_RETENTION_DAYS 400
#define MAX_RETENTION_DAYS 36500

int pv_evidence_config_set(const char *text, const char *name, struct pv_evidence_config *config,
			   struct pv_error *error)
{
	uint64_t ns;

	if (strcmp(name, "evidence_interval") == 0) {
		if (pv_parse_duration(text, PV_NS_PER_S, DAY_NS, &ns, error) < 0)
			return -EINVAL;
		config->interval_ms = ns / PV_NS_PER_MS;
		return 0;
	}
	if (strcmp(name, "evidence_retention") != 0)
		return -ENOENT;
	if (pv_parse_duration(text, DAY_NS, MAX_RETENTION_DAYS * DAY_NS, &ns, error) < 0)
		return -EINVAL;
	config->retention_days = (unsigned int)((ns + DAY_NS - 1) / DAY_NS);
	return 0;
}

void pv_config_read_evidence(struct pv_config *config, struct pv_doc *doc)
{
	static const char *const durations[] = { "evidence_interval", "evidence_retention" };
	const struct pv_item *folder = pv_doc_optional(doc, &doc->root, "evidence"), *item;
	const struct pv_item *prefixes = pv_doc_get(&doc->root, "evidence_prefixes");
	struct pv_evidence_config *evidence = &config->evidence;

	if (folder != NULL && !config->settings.gateway && !config->settings.has_service)
		pv_doc_fail(doc, folder,
			    "only a gateway or a router with a service writes evidence; remove it");
	evidence->folder = pv_doc_file_name(doc, folder);
	evidence->interval_ms = DEFAULT_INTERVAL_MS;
	evidence->retention_days = DEFAULT_RETENTION_DAYS;
	for (size_t i = 0; i < PV_COUNT(durations); i++)
		pv_doc_read(doc, &doc->root, durations[i], pv_evidence_config_set, durations[i],
			    evidence);
	if (pv_doc_count(prefixes) > PV_MAX_ROUTES)
		pv_doc_fail(doc, prefixes, "more than %d prefixes; aggregate them", PV_MAX_ROUTES);
	evidence->prefixes = pv_doc_array(doc, pv_doc_count(prefixes), sizeof(struct pv_prefix));
	PV_FOR_EACH_ITEM(item, doc, prefixes)
		pv_doc_parse(doc, item, pv_parse_prefix,
			     &evidence->prefixes[evidence->n_prefixes++]);
}
