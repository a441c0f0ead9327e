/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the settings of a socket port: an interface's name, or the arguments of net_af_packet. */
#include <rte_kvargs.h>
#include <stdlib.h>

#include "dataplane/port/socket_port.h"

#define DEFAULT_SLOTS 1024U
#define MAX_SLOTS (1U << 20)

/* A device without iface can only be one that --vdev has made, so it is left to DPDK. */
bool pv_is_socket_port(const struct pv_device_config *config)
{
	return config->interface[0] != '\0' ||
	       (pv_device_has_driver(config->device, PV_AF_PACKET) &&
		pv_device_argument(config->device, "iface", NULL));
}

/* Checks that @device has only the arguments that DPDK 22.11 gives to net_af_packet. */
static int check_keys(const char *device, struct pv_error *error)
{
	static const char *const keys[] = { "iface",	"qpairs",	"blocksz", "framesz",
					    "framecnt", "qdisc_bypass", NULL };
	struct rte_kvargs *arguments = rte_kvargs_parse(strchr(device, ',') + 1, keys);
	const bool known = arguments != NULL;

	rte_kvargs_free(arguments);
	return known ? 0
		     : pv_fail(error, EINVAL,
			       "check its arguments: " PV_AF_PACKET " takes only iface, qpairs, "
			       "framecnt, framesz, blocksz and qdisc_bypass");
}

/* Sets @value to the argument @key if @device has it. Fails unless it is from @min to @max. */
static int read_number(const char *device, const char *key, unsigned int min, unsigned int max,
		       unsigned int *value, struct pv_error *error)
{
	const unsigned long number = pv_device_number(device, key, *value);

	if (number < min || number > max)
		return pv_fail(error, EINVAL, "check its arguments: %s must be from %u to %u", key,
			       min, max);
	*value = (unsigned int)number;
	return 0;
}

/* framesz and blocksz have no effect, because the slots always suit the MTU. */
int pv_socket_settings_read(struct pv_socket_settings *settings,
			    const struct pv_device_config *config, struct pv_port_needs needs,
			    struct pv_error *error)
{
	const char *device = config->device;
	char name[PV_DEVICE_SIZE];
	unsigned int bypass = 1;

	*settings = (struct pv_socket_settings){
		.queues = PV_MIN(needs.queues, PV_MAX_PORT_DEVICES),
		.slots = DEFAULT_SLOTS,
		.frame_len = PV_MAX(needs.mtu, RTE_ETHER_MTU) + PV_FRAME_OVERHEAD,
	};
	if (!pv_device_argument(device, "iface", name))
		snprintf(name, sizeof(name), "%s", config->interface);
	if (strlen(name) >= IF_NAMESIZE)
		return pv_fail(error, EINVAL,
			       "there is no interface '%s', since a name has at most %d characters",
			       name, IF_NAMESIZE - 1);
	memcpy(settings->interface, name, strlen(name) + 1);
	if (config->interface[0] != '\0')
		return 0; /* without bypass, so that tc and tcpdump see what the node sends */
	if (check_keys(device, error) < 0 ||
	    read_number(device, "qpairs", 1, PV_MAX_PORT_DEVICES, &settings->queues, error) < 0 ||
	    read_number(device, "framecnt", 1, MAX_SLOTS, &settings->slots, error) < 0 ||
	    read_number(device, "qdisc_bypass", 0, 1, &bypass, error) < 0)
		return -EINVAL;
	settings->bypass = bypass != 0;
	return 0;
}
