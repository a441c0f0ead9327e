/* SPDX-License-Identifier: BSD-3-Clause */
/* Checks what one port of a node needs of the machine. */
#include <net/if.h>
#include <unistd.h>

#include "dataplane/eal/pmd_info.h"
#include "dataplane/eal/system.h"
#include "dataplane/port/preflight.h"
#include "dataplane/port/socket_port.h"

/* Checks that DPDK has a driver for the virtual @device. */
static void check_driver(const char *device, struct pv_findings *findings)
{
	char name[PV_DEVICE_SIZE];
	struct pv_pmd_info pmd;

	pv_device_name(device, name);
	if (pv_pmd_find(&(struct pv_pmd_query){ .device = device }, &pmd))
		pv_note(findings, PV_FINE, "%s has DPDK's driver %s", name, pmd.name);
	else if (pv_device_has_driver(device, "net_"))
		pv_note(findings, PV_FATAL,
			"no installed driver of DPDK makes %s; check the driver's name, or install "
			"librte-meta-net",
			name);
	else
		pv_note(findings, PV_DOUBTFUL,
			"%s is neither a PCI address nor a name like net_tap0, so only a start "
			"can show whether DPDK knows it",
			name);
}

/* Checks the capabilities that af_packet, AF_XDP and TAP need, and TAP's device file. */
static void check_permissions(const char *device, struct pv_findings *findings)
{
	const bool af_xdp = pv_device_has_driver(device, PV_AF_XDP);
	const bool tap = pv_device_has_driver(device, PV_TAP);
	const char *lacking = NULL;

	if ((af_xdp || pv_device_has_driver(device, PV_AF_PACKET)) &&
	    !pv_has_capability(CAP_NET_RAW))
		lacking = "CAP_NET_RAW";
	else if ((af_xdp || tap) && !pv_has_capability(CAP_NET_ADMIN))
		lacking = "CAP_NET_ADMIN";
	else if (af_xdp && !pv_has_capability(CAP_BPF) && !pv_has_capability(CAP_SYS_ADMIN))
		lacking = "CAP_BPF";
	if (lacking != NULL)
		pv_note(findings, PV_FATAL,
			"this process has no %s, so run it as root, or add that to its unit's "
			"CapabilityBoundingSet",
			lacking);
	if (tap && access("/dev/net/tun", R_OK | W_OK) < 0)
		pv_note(findings, PV_FATAL,
			"cannot open /dev/net/tun: %s; load the module tun, and run as root",
			strerror(errno));
}

/* Returns true if @device needs an existing kernel interface. TAP creates its own. */
static bool needs_interface(const char *device)
{
	return pv_device_has_driver(device, PV_AF_PACKET) ||
	       pv_device_has_driver(device, PV_AF_XDP);
}

/* Checks the NICs of a port, or its virtual device and the interface behind that. */
static void check_device(const char *device, struct pv_findings *findings)
{
	struct rte_pci_addr nics[PV_MAX_DEVICE_NICS];
	const unsigned int n_nics = pv_device_nics(device, nics);
	char interface[PV_DEVICE_SIZE] = "";

	if (!pv_device_is_pci(device))
		check_driver(device, findings);
	for (unsigned int i = 0; i < n_nics; i++)
		pv_preflight_nic(&nics[i], device, findings);
	check_permissions(device, findings);
	pv_device_argument(device, "iface", interface);
	if (needs_interface(device) && if_nametoindex(interface) == 0)
		pv_note(findings, PV_FATAL,
			"there is no interface '%s'; give iface= one that 'ip link' lists",
			interface);
}

bool pv_preflight_explain(const char *device, struct pv_error *error)
{
	struct pv_findings findings = { .count = 0 };
	bool explained = false;

	check_device(device, &findings);
	for (unsigned int i = 0; i < findings.count; i++) {
		if (findings.list[i].severity != PV_FATAL)
			continue;
		pv_error_append(error, "%s%s", explained ? "; and " : ": ",
				findings.list[i].text.message);
		explained = true;
	}
	return explained;
}

/* Checks the MTU and the carrier of the interface @index, on which @device is to run. */
static void check_interface(const char *device, unsigned int index, unsigned int link_mtu,
			    struct pv_findings *findings)
{
	char name[IF_NAMESIZE];
	bool carrier;

	if (if_indextoname(index, name) == NULL)
		return;
	if (pv_device_has_driver(device, PV_AF_XDP) && link_mtu > PV_AF_XDP_MAX_MTU)
		pv_note(findings, PV_FATAL,
			"AF_XDP carries an MTU of at most %u, and a link has mtu %u; lower that, or "
			"give the port an interface in place of its device",
			PV_AF_XDP_MAX_MTU, link_mtu);
	else if (pv_kernel_mtu(index) < link_mtu)
		pv_note(findings, PV_FATAL,
			"%s has MTU %u, and a link has mtu %u; run: ip link set %s mtu %u", name,
			pv_kernel_mtu(index), link_mtu, name, link_mtu);
	else
		pv_note(findings, PV_FINE, "%s has MTU %u", name, pv_kernel_mtu(index));
	if (pv_kernel_carrier(index, &carrier) && !carrier)
		pv_note(findings, PV_DOUBTFUL,
			"%s has no link; check its cable, and run: ip link set %s up", name, name);
}

/* Checks the settings, the permission and the interface of the socket port @index. */
static void check_socket_port(const struct pv_config *config, unsigned int index,
			      unsigned int link_mtu, struct pv_findings *findings)
{
	struct pv_socket_settings settings;
	struct pv_interface interface;
	struct pv_error error;

	check_permissions(PV_AF_PACKET, findings);
	if (pv_socket_settings_read(&settings, &config->port_config.ports[index],
				    (struct pv_port_needs){ .queues = 1 }, &error) < 0 ||
	    pv_socket_port_find(settings.interface, &interface, &error) < 0)
		pv_note(findings, PV_FATAL, "%s", error.message);
	else
		check_interface(PV_AF_PACKET, interface.index, link_mtu, findings);
}

/* Checks that the port will have a queue for each of the @workers, and leave none unread. */
static void check_queues(const char *device, unsigned int workers, struct pv_findings *findings)
{
	struct pv_af_xdp_queues xdp;
	struct pv_error error;

	if (pv_device_has_driver(device, PV_AF_XDP) && pv_kernel_interface(device) != 0) {
		if (pv_af_xdp_plan(device, &xdp, &error) < 0)
			pv_note(findings, PV_FATAL, "%s", error.message);
		else if (xdp.opened < xdp.receiving)
			pv_note(findings, PV_DOUBTFUL, "%s", error.message);
		else if (xdp.opened < workers)
			pv_note(findings, PV_DOUBTFUL,
				"it has %u queue%s for %u workers, which must then pass packets to "
				"each other; add queues with 'ethtool -L'",
				xdp.opened, xdp.opened == 1 ? "" : "s", workers);
		else
			pv_note(findings, PV_FINE, "the node reads its %u queue%s", xdp.opened,
				xdp.opened == 1 ? "" : "s");
	} else if (pv_device_number(device, "qpairs", workers) < workers) {
		pv_note(findings, PV_DOUBTFUL,
			"it has fewer queues than the %u workers, which must then pass packets to "
			"each other; remove qpairs",
			workers);
	} else if (workers > 1 && pv_device_is_pci(device)) {
		pv_note(findings, PV_FINE,
			"the node will ask it for %u queues; 'pvctl status' shows how many it got",
			workers);
	}
}

/* Checks that the workers' CPUs are on the NUMA node of the port's NIC. */
static void check_numa_node(const struct pv_device_config *port, const struct pv_cores *cores,
			    struct pv_findings *findings)
{
	struct rte_pci_addr nics[PV_MAX_DEVICE_NICS];
	char interface[PV_DEVICE_SIZE], near[128];
	const char *device = port->device;
	int node = -1;

	snprintf(interface, sizeof(interface), "%s", port->interface);
	if (pv_device_nics(device, nics) != 0)
		node = pv_nic_numa_node(&nics[0]);
	else if (pv_device_argument(device, "iface", interface) || interface[0] != '\0')
		node = (int)pv_sysfs_number(-1, "/sys/class/net/%s/device/numa_node", interface);
	if (node < 0 || cores->count == 0)
		return;
	for (unsigned int i = 0; i < cores->count; i++) {
		const int own = pv_cpu_numa_node(cores->cpu[i]);

		if (own < 0 || own == node)
			continue;
		pv_sysfs_text(near, sizeof(near), "/sys/devices/system/node/node%d/cpulist", node);
		pv_note(findings, PV_DOUBTFUL,
			"it is on NUMA node %d, and CPU %u on node %d, which is slower; take cores "
			"from %s",
			node, cores->cpu[i], own, near);
		return;
	}
	pv_note(findings, PV_FINE, "it is on NUMA node %d, with the node's cores", node);
}

void pv_preflight_port(const struct pv_config *config, unsigned int index,
		       struct pv_findings *findings)
{
	const struct pv_port_config *port_config = &config->port_config;
	const char *device = port_config->ports[index].device;
	unsigned int link_mtu = 0;

	for (size_t i = 0; i < port_config->n_links; i++)
		if (port_config->links[i].next_hop.port == (int)index)
			link_mtu = PV_MAX(link_mtu, port_config->links[i].form.mtu);
	if (pv_is_socket_port(&port_config->ports[index])) {
		check_socket_port(config, index, link_mtu, findings);
	} else {
		check_device(device, findings);
		if (needs_interface(device))
			check_interface(device, pv_kernel_interface(device), link_mtu, findings);
	}
	check_queues(device, pv_config_workers(config), findings);
	check_numa_node(&port_config->ports[index], &config->process.cores, findings);
}
