/* SPDX-License-Identifier: BSD-3-Clause */
/* Applies the environment's choice of AES and SHA-256 back ends, and explains a wrong choice. */
#include <stdlib.h>

#include "crypto/backends.h"

/* Returns the back end that the environment @variable names, or NULL if it is unset or empty. */
static const char *wanted(const char *variable)
{
	const char *name = secure_getenv(variable);

	return name != NULL && name[0] != '\0' ? name : NULL;
}

/* Sets the message for a failure @ret to open a back end. @name_at lists the valid names. */
static void explain(int ret, const char *variable, const char *(*name_at)(unsigned int),
		    struct pv_error *error)
{
	if (ret == -ENOTSUP) {
		pv_error_set(error, "%s: this CPU cannot run '%s'; unset it", variable,
			     wanted(variable));
	} else if (ret == -ENOENT) {
		pv_error_set(error, "%s: there is no back end '%s'; use one of:", variable,
			     wanted(variable));
		for (unsigned int i = 0; name_at(i) != NULL; i++)
			pv_error_append(error, " %s", name_at(i));
	} else if (ret < 0) {
		(void)pv_fail_memory(error);
	}
}

struct pv_aes *pv_aes_choose(struct pv_error *error)
{
	struct pv_aes *aes = NULL;

	explain(pv_aes_new(wanted("PATHVAL_AES"), &aes), "PATHVAL_AES", pv_aes_backend_name, error);
	return aes;
}

const struct pv_sha *pv_sha_choose(struct pv_error *error)
{
	const struct pv_sha *sha = NULL;
	int ret = pv_sha_find(wanted("PATHVAL_SHA"), &sha);

	explain(ret, "PATHVAL_SHA", pv_sha_backend_name, error);
	return ret == 0 ? sha : NULL;
}
