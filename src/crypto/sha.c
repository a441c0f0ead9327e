/* SPDX-License-Identifier: BSD-3-Clause */
/* Lists the SHA-256 back ends, and finds one by its name or by what the CPU can run. */
#include <errno.h>
#include <strings.h>

#include "crypto/sha.h"

static const struct pv_sha *const backends[] = {
#ifdef __x86_64__
	&pv_sha_mixed,	  &pv_sha_ni, &pv_sha_avx512, &pv_sha_avx2,
#elif defined(__aarch64__)
	&pv_sha_armv8,
#endif
	&pv_sha_portable,
};

const char *pv_sha_backend_name(unsigned int index)
{
	return index < PV_COUNT(backends) ? backends[index]->name : NULL;
}

int pv_sha_find(const char *name, const struct pv_sha **sha)
{
	for (size_t i = 0; i < PV_COUNT(backends); i++) {
		if (name != NULL && strcasecmp(name, backends[i]->name) != 0)
			continue;
		if (name == NULL && backends[i]->preferred != NULL && !backends[i]->preferred())
			continue;
		*sha = backends[i];
		if ((*sha)->usable == NULL || (*sha)->usable())
			return 0;
		if (name != NULL)
			return -ENOTSUP;
	}
	return -ENOENT;
}
