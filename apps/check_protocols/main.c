/* SPDX-License-Identifier: BSD-3-Clause */
/* The build runs this program if it has extra_protocols, and stops if a table is at fault. */
#include <stdio.h>

#include "protocols/check.h"
#include "protocols/list.h"

int main(void)
{
	const struct pv_protocol *protocol;
	struct pv_error error;

	for (unsigned int i = 0; (protocol = pv_protocol_at(i)) != NULL; i++) {
		if (pv_protocol_check(protocol, &error) < 0) {
			fprintf(stderr, "error: extra_protocols: %s\n", error.message);
			return 1;
		}
	}
	return 0;
}
