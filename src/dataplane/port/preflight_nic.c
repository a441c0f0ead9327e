/* SPDX-License-Identifier: BSD-3-Clause */
/* Checks what DPDK needs to open a NIC on the PCI bus, by what /sys says of it. */
#include <glob.h>
#include <unistd.h>

#include "dataplane/eal/pmd_info.h"
#include "dataplane/eal/system.h"
#include "dataplane/port/preflight.h"

#define DEVICES "/sys/bus/pci/devices"
#define GROUPS "/sys/kernel/iommu_groups"
#define VFIO "/sys/module/vfio"
#define DRIVER_NAME_SIZE 64

struct nic {
	char address[PCI_PRI_STR_SIZE];
	char kernel_driver[DRIVER_NAME_SIZE]; /* empty if it is bound to none */
	long group;			      /* of the IOMMU, or -1 */
	struct pv_pmd_info pmd;
};

/* Returns true if a device bound to @driver does no DMA for the kernel, as VFIO demands. */
static bool leaves_group_viable(const char *driver)
{
	return driver[0] == '\0' || strstr(driver, "vfio") != NULL ||
	       strcmp(driver, "pci-stub") == 0 || strcmp(driver, "pcieport") == 0;
}

/* Checks that no other device of the NIC's IOMMU group is in use by Linux. */
static void check_group(const struct nic *nic, struct pv_findings *findings)
{
	char pattern[64], driver[DRIVER_NAME_SIZE], others[256] = "";
	glob_t members;

	snprintf(pattern, sizeof(pattern), GROUPS "/%ld/devices/*", nic->group);
	glob(pattern, 0, NULL, &members);
	for (size_t i = 0; i < members.gl_pathc; i++) {
		const char *address = basename(members.gl_pathv[i]);
		const size_t len = strlen(others);

		pv_sysfs_text(driver, sizeof(driver), DEVICES "/%s/driver", address);
		if (strcmp(address, nic->address) != 0 && !leaves_group_viable(driver))
			snprintf(others + len, sizeof(others) - len, "%s%s (%s)",
				 len != 0 ? ", " : "", address, driver);
	}
	globfree(&members);
	if (others[0] == '\0')
		pv_note(findings, PV_FINE, "%s is behind an IOMMU, in group %ld", nic->address,
			nic->group);
	else
		pv_note(findings, PV_FATAL,
			"%s shares IOMMU group %ld with %s, which Linux uses; bind the whole group "
			"to vfio-pci, or move the NIC to another slot",
			nic->address, nic->group, others);
}

/*
 * Checks the capabilities for a NIC without an IOMMU. DPDK needs CAP_SYS_ADMIN to read physical
 * addresses, and VFIO needs CAP_SYS_RAWIO as well.
 */
static void check_without_iommu(const struct nic *nic, bool vfio, struct pv_findings *findings)
{
	const char *needed = vfio ? "CAP_SYS_RAWIO and CAP_SYS_ADMIN" : "CAP_SYS_ADMIN";

	if (pv_has_capability(CAP_SYS_ADMIN) && (!vfio || pv_has_capability(CAP_SYS_RAWIO)))
		pv_note(findings, PV_DOUBTFUL,
			"%s works without an IOMMU, so it can write to any memory; under systemd, give "
			"the unit %s",
			nic->address, needed);
	else
		pv_note(findings, PV_FATAL,
			"%s works without an IOMMU, which takes %s; run as root, and under systemd add "
			"that to the unit's CapabilityBoundingSet",
			nic->address, needed);
}

/*
 * Checks a NIC that has no IOMMU group. VFIO has a mode for machines without an IOMMU, in which a
 * NIC gets a group when it is bound. Debian's kernels leave that mode out.
 */
static void check_without_group(const struct nic *nic, struct pv_findings *findings)
{
	const char *cure = "load vfio with enable_unsafe_noiommu_mode=1";
	char mode[8];

	pv_sysfs_text(mode, sizeof(mode), VFIO "/parameters/enable_unsafe_noiommu_mode");
	if (strcmp(mode, "Y") == 0) {
		check_without_iommu(nic, true, findings);
		return;
	}
	if (access(VFIO, F_OK) < 0)
		cure = "run 'modprobe vfio' and check again";
	else if (mode[0] == '\0')
		cure = "bind the NIC to igb_uio or uio_pci_generic, as this kernel's vfio needs one";
	pv_note(findings, PV_FATAL,
		"%s is behind no IOMMU; turn that on in the firmware and with intel_iommu=on, or if "
		"the machine has none, %s",
		nic->address, cure);
}

/* Checks that VFIO can take the NIC, and that this user may open its group. */
static void check_vfio(const struct nic *nic, struct pv_findings *findings)
{
	char name[32], file[64];
	bool no_iommu;

	if (nic->group < 0) {
		check_without_group(nic, findings);
		return;
	}
	pv_sysfs_text(name, sizeof(name), GROUPS "/%ld/name", nic->group);
	no_iommu = strcmp(name, "vfio-noiommu") == 0;
	if (no_iommu)
		check_without_iommu(nic, true, findings);
	else
		check_group(nic, findings);
	snprintf(file, sizeof(file), "/dev/vfio/%s%ld", no_iommu ? "noiommu-" : "", nic->group);
	if (strcmp(nic->kernel_driver, "vfio-pci") == 0 && access(file, R_OK | W_OK) < 0)
		pv_note(findings, PV_FATAL,
			"cannot open %s: %s; run as root, or have the node's user own it", file,
			strerror(errno));
}

/* Returns true if @name is a whole word of a @list such as "igb_uio | vfio-pci". */
static bool is_listed(const char *name, const char *list)
{
	for (size_t len; *list != '\0'; list += len + strspn(list + len, " |&")) {
		len = strcspn(list, " |&");
		if (len != 0 && len == strlen(name) && strncmp(list, name, len) == 0)
			return true;
	}
	return false;
}

/*
 * Checks which kernel driver the NIC is bound to. Most of DPDK's drivers need the NIC taken from
 * Linux. Some, such as mlx5, work through Linux's own driver.
 */
static void check_binding(const struct nic *nic, struct pv_findings *findings)
{
	const char *bound = nic->kernel_driver[0] != '\0' ? nic->kernel_driver : "no driver";
	const bool wants_vfio = strstr(nic->pmd.kernel_drivers, "vfio") != NULL;
	const bool has_vfio = strcmp(bound, "vfio-pci") == 0;
	const bool right = is_listed(bound, nic->pmd.kernel_drivers) || (wants_vfio && has_vfio);

	if (right)
		pv_note(findings, PV_FINE, "%s is bound to %s", nic->address, bound);
	else if (wants_vfio)
		pv_note(findings, PV_FATAL,
			"%s is bound to %s; run: modprobe vfio-pci && dpdk-devbind.py "
			"--bind=vfio-pci %s",
			nic->address, bound, nic->address);
	else
		pv_note(findings, PV_FATAL,
			"%s is bound to %s, and DPDK's %s works through Linux's own driver; load %s, "
			"and bind the NIC back with dpdk-devbind.py",
			nic->address, bound, nic->pmd.name, nic->pmd.kernel_drivers);
	if (wants_vfio && (has_vfio || !right))
		check_vfio(nic, findings);
	else if (wants_vfio)
		check_without_iommu(nic, false, findings);
}

/*
 * Checks that an Intel E810 has its DDP package. The ice driver takes a file for this one NIC or a
 * common one, and either may be compressed.
 */
static void check_ice_package(const struct nic *nic, const char *device,
			      struct pv_findings *findings)
{
	glob_t files;

	if (strcmp(nic->pmd.name, "net_ice") != 0 ||
	    pv_device_number(device, "safe-mode-support", 0) != 0 ||
	    pv_device_argument(device, "ddp_pkg_file", NULL))
		return;
	if (glob("/lib/firmware/{,updates/}intel/ice/ddp/ice{,-????????????????}.pkg*", GLOB_BRACE,
		 NULL, &files) != 0)
		pv_note(findings, PV_FATAL,
			"%s needs /lib/firmware/intel/ice/ddp/ice.pkg; install Intel's firmware, "
			"which Debian has in firmware-intel-misc or firmware-misc-nonfree",
			nic->address);
	globfree(&files);
}

void pv_preflight_nic(const struct rte_pci_addr *address, const char *device,
		      struct pv_findings *findings)
{
	struct nic nic;
	struct pv_pmd_query ids = { .device = NULL };

	rte_pci_device_name(address, nic.address, sizeof(nic.address));
	ids.vendor_id = pv_sysfs_number(-1, DEVICES "/%s/vendor", nic.address);
	ids.device_id = pv_sysfs_number(-1, DEVICES "/%s/device", nic.address);
	if (ids.vendor_id < 0) {
		pv_note(findings, PV_FATAL,
			"this machine has no PCI device %s; 'dpdk-devbind.py --status' lists its "
			"NICs, and which are bound to vfio-pci",
			nic.address);
		return;
	}
	if (!pv_pmd_find(&ids, &nic.pmd)) {
		pv_note(findings, PV_FATAL,
			"no installed driver of DPDK knows %s (%04lx:%04lx); install "
			"librte-meta-net, or use the NIC as a kernel interface",
			nic.address, ids.vendor_id, ids.device_id);
		return;
	}
	pv_note(findings, PV_FINE, "%s has DPDK's driver %s", nic.address, nic.pmd.name);
	pv_sysfs_text(nic.kernel_driver, sizeof(nic.kernel_driver), DEVICES "/%s/driver",
		      nic.address);
	nic.group = pv_sysfs_number(-1, DEVICES "/%s/iommu_group", nic.address);
	check_binding(&nic, findings);
	check_ice_package(&nic, device, findings);
}

int pv_nic_numa_node(const struct rte_pci_addr *nic)
{
	char address[PCI_PRI_STR_SIZE];

	rte_pci_device_name(nic, address, sizeof(address));
	return (int)pv_sysfs_number(-1, DEVICES "/%s/numa_node", address);
}
