/* SPDX-License-Identifier: BSD-3-Clause */
/* Picks apart the device arguments of a port with rte_kvargs. DPDK need not be running. */
#include <rte_kvargs.h>
#include <stdlib.h>

#include "dataplane/eal/devargs.h"

const char *pv_device_name(const char *device, char name[PV_DEVICE_SIZE])
{
	snprintf(name, PV_DEVICE_SIZE, "%.*s", (int)strcspn(device, ","), device);
	return name;
}

/*
 * Returns the arguments after the name, or NULL if there are none or they are malformed. DPDK
 * reports malformed ones when it probes the device.
 */
static struct rte_kvargs *parse_arguments(const char *device)
{
	const char *comma = strchr(device, ',');

	return comma != NULL ? rte_kvargs_parse(comma + 1, NULL) : NULL;
}

bool pv_device_argument(const char *device, const char *key, char value[PV_DEVICE_SIZE])
{
	struct rte_kvargs *arguments = parse_arguments(device);
	const char *found = rte_kvargs_get(arguments, key);
	const bool given = found != NULL;

	if (given && value != NULL)
		snprintf(value, PV_DEVICE_SIZE, "%s", found);
	rte_kvargs_free(arguments);
	return given;
}

unsigned long pv_device_number(const char *device, const char *key, unsigned long absent)
{
	char value[PV_DEVICE_SIZE];

	return pv_device_argument(device, key, value) ? strtoul(value, NULL, 10) : absent;
}

void pv_device_add_default(char *device, size_t size, const char *key, size_t value)
{
	const size_t len = strlen(device);

	if (!pv_device_argument(device, key, NULL))
		snprintf(device + len, size - len, ",%s=%zu", key, value);
}

bool pv_device_is_pci(const char *device)
{
	char name[PV_DEVICE_SIZE];
	struct rte_pci_addr address;

	return rte_pci_addr_parse(pv_device_name(device, name), &address) == 0;
}

/* Returns true for an argument that names a member of a bond. DPDK 23.11 renamed the key. */
static bool names_member(const struct rte_kvargs_pair *pair)
{
	return pair->value != NULL &&
	       (strcmp(pair->key, "member") == 0 || strcmp(pair->key, "slave") == 0);
}

unsigned int pv_device_nics(const char *device, struct rte_pci_addr nics[PV_MAX_DEVICE_NICS])
{
	struct rte_kvargs *arguments;
	char name[PV_DEVICE_SIZE];
	unsigned int count = 0;

	if (rte_pci_addr_parse(pv_device_name(device, name), nics) == 0)
		return 1;
	arguments = parse_arguments(device);
	for (unsigned int i = 0; arguments != NULL && i < arguments->count; i++)
		if (count < PV_MAX_DEVICE_NICS && names_member(&arguments->pairs[i]))
			count += rte_pci_addr_parse(arguments->pairs[i].value, &nics[count]) == 0;
	rte_kvargs_free(arguments);
	return count;
}
