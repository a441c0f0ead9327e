/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads the settings cores, metrics and control_socket of a node's file. */
#include <arpa/inet.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

#include "config/process.h"

int pv_parse_cores(const char *text, struct pv_cores *cores, struct pv_error *error)
{
	const char *at = text;

	do {
		uint64_t first, last;
		char part[16], *dash;
		size_t len;

		at += strspn(at, " ");
		len = strcspn(at, ",");
		snprintf(part, sizeof(part), "%.*s", (int)len, at);
		dash = strchr(part, '-');
		if (dash != NULL)
			*dash = '\0';
		if (pv_parse_number(part, 0, CPU_SETSIZE - 1, &first, error) < 0 ||
		    pv_parse_number(dash != NULL ? dash + 1 : part, first, CPU_SETSIZE - 1, &last,
				    error) < 0)
			return pv_fail(error, EINVAL, "'%s' is not a list of CPUs like 2,4-6",
				       text);
		if (cores->count + (last - first) >= PV_MAX_WORKERS)
			return pv_fail(error, E2BIG, "a node has at most %u workers",
				       PV_MAX_WORKERS);
		while (first <= last)
			cores->cpu[cores->count++] = (uint16_t)first++;
		at += len;
	} while (*at++ != '\0');
	return 0;
}

/* Parses the metrics endpoint: PORT, IPV4:PORT or [IPV6]:PORT. The default address is loopback. */
static int parse_endpoint(const char *text, struct pv_process *process, struct pv_error *error)
{
	const char *colon = strrchr(text, ':');
	const bool ipv6 = text[0] == '[' && colon != NULL && colon[-1] == ']';
	char address[PV_ADDRESS_TEXT_SIZE] = "127.0.0.1";
	uint64_t port;

	if (colon != NULL)
		snprintf(address, sizeof(address), "%.*s", (int)(colon - text) - 2 * ipv6,
			 text + ipv6);
	process->metrics_address.len = ipv6 ? PV_IPV6_LEN : PV_IPV4_LEN;
	if (inet_pton(ipv6 ? AF_INET6 : AF_INET, address, process->metrics_address.bytes) != 1 ||
	    pv_parse_number(colon != NULL ? colon + 1 : text, 1, UINT16_MAX, &port, error) < 0)
		return pv_fail(error, EINVAL,
			       "'%s' is not a port like 9253, or an address and a port like "
			       "192.0.2.1:9253 or [::1]:9253",
			       text);
	process->metrics_port = (uint16_t)port;
	return 0;
}

/*
 * Returns the default path of the control socket, to be freed, or NULL. As with DPDK's runtime
 * directory, the folder is root's or the user's own.
 */
static char *default_socket(const char *name)
{
	const char *runtime = geteuid() == 0 ? "/run" : secure_getenv("XDG_RUNTIME_DIR");
	char *path;

	if (runtime != NULL ? asprintf(&path, "%s/pathval/%s.sock", runtime, name) < 0
			    : asprintf(&path, "/tmp/pathval-%u/%s.sock", geteuid(), name) < 0)
		return NULL;
	return path;
}

char *pv_process_socket(struct pv_doc *doc)
{
	const struct pv_item *given = pv_doc_get(&doc->root, "control_socket");
	char name[PV_NAME_SIZE] = "", *path;

	pv_doc_require(doc, &doc->root, "name", pv_parse_name, name);
	if (doc->failed)
		return NULL;
	path = given != NULL ? pv_doc_file_name(doc, given) : default_socket(name);
	if (path == NULL)
		pv_doc_fail(doc, &doc->root, "out of memory");
	else if (given != NULL && strlen(path) >= sizeof(((struct sockaddr_un *)NULL)->sun_path))
		pv_doc_fail(doc, given, "%s is too long for a socket; take a shorter path", path);
	return path;
}

void pv_process_read(struct pv_process *process, struct pv_doc *doc)
{
	const struct pv_item *item;

	PV_FOR_EACH_ITEM(item, doc, pv_doc_get(&doc->root, "cores"))
		pv_doc_parse(doc, item, pv_parse_cores, &process->cores);
	pv_doc_read(doc, &doc->root, "metrics", parse_endpoint, process);
	process->control_socket = pv_process_socket(doc);
}
