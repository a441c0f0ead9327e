/* SPDX-License-Identifier: BSD-3-Clause */
/* Searches the libraries in DPDK's driver folder for the description of a driver. */
#include <glob.h>
#include <rte_config.h>

#include "dataplane/eal/devargs.h"
#include "dataplane/eal/pmd_info.h"
#include "util/file.h"
#include "util/json.h"
#include "util/memory.h"

#define MARK "PMD_INFO_STRING= "

/* Returns true if the @driver with this JSON description handles the @wanted device. */
static bool handles(const json_t *driver, const struct pv_pmd_query *wanted)
{
	const json_t *ids;
	size_t i;

	if (wanted->device != NULL)
		return pv_device_has_driver(wanted->device, pv_json_text(driver, "name"));
	json_array_foreach(json_object_get(driver, "pci_ids"), i, ids)
		if (json_integer_value(json_array_get(ids, 0)) == wanted->vendor_id &&
		    json_integer_value(json_array_get(ids, 1)) == wanted->device_id)
			return true;
	return false;
}

/* Searches one library, which may describe several drivers. Returns true if @info is a match. */
static bool search(const char *path, const struct pv_pmd_query *wanted, struct pv_pmd_info *info)
{
	struct pv_error error;
	bool found = false;
	char *contents;
	size_t len;

	if (pv_file_read(path, 0, &contents, &len, &error) < 0)
		return false;
	for (const char *at = contents;
	     !found && (at = memmem(at, len - (size_t)(at - contents), MARK, strlen(MARK))) != NULL;
	     at++) {
		json_t *driver = json_loads(at + strlen(MARK), 0, NULL);
		const char *modules = json_string_value(json_object_get(driver, "kmod"));

		found = handles(driver, wanted);
		snprintf(info->name, sizeof(info->name), "%s", pv_json_text(driver, "name"));
		snprintf(info->kernel_drivers, sizeof(info->kernel_drivers), "%s",
			 modules != NULL ? modules + strspn(modules, "* ") : "vfio-pci");
		json_decref(driver);
	}
	pv_secret_free(contents);
	return found;
}

bool pv_pmd_find(const struct pv_pmd_query *wanted, struct pv_pmd_info *info)
{
	const char *pattern = RTE_EAL_PMD_PATH "/librte_{net,common}_*.so.*.*";
	bool found = false;
	glob_t libraries;

	if (glob(pattern, GLOB_BRACE, NULL, &libraries) == 0)
		for (size_t i = 0; !found && i < libraries.gl_pathc; i++)
			found = search(libraries.gl_pathv[i], wanted, info);
	globfree(&libraries);
	return found;
}
