/* SPDX-License-Identifier: BSD-3-Clause */
/* Serves the page of metrics.c over HTTP. */
#include <microhttpd.h>
#include <netinet/in.h>
#include <stdlib.h>

#include "daemon/metrics.h"
#include "daemon/metrics_server.h"

#define MAX_CONNECTIONS 16U
#define TIMEOUT_S 5U

/* Returns the metrics if @found, and otherwise a hint. Returns NULL if memory runs out. */
static struct MHD_Response *make_page(const struct pv_runtime *runtime, bool found)
{
	struct MHD_Response *response = NULL;
	char *text = NULL;
	size_t len = 0;
	FILE *out = open_memstream(&text, &len);
	const bool written = out != NULL && (found ? pv_metrics_write(out, runtime)
						   : fputs("GET /metrics\n", out) >= 0);

	if (out != NULL && fclose(out) == 0 && written)
		response = MHD_create_response_from_buffer(len, text, MHD_RESPMEM_MUST_COPY);
	free(text);
	return response;
}

/* NOLINTBEGIN(readability-non-const-parameter): the library fixes the parameters */
static enum MHD_Result on_request(void *runtime, struct MHD_Connection *connection, const char *url,
				  const char *method, const char *version __rte_unused,
				  const char *upload __rte_unused, size_t *upload_len __rte_unused,
				  void **state __rte_unused)
/* NOLINTEND(readability-non-const-parameter) */
{
	const bool found = strcmp(url, "/metrics") == 0 &&
			   (strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0);
	struct MHD_Response *response;
	enum MHD_Result result;

	pv_runtime_lock(runtime);
	response = make_page(runtime, found);
	pv_runtime_unlock(runtime);
	if (response == NULL)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
				"text/plain; version=0.0.4");
	result = MHD_queue_response(connection, found ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND, response);
	MHD_destroy_response(response);
	return result;
}

int pv_metrics_start(struct MHD_Daemon **daemon, const struct pv_runtime *runtime,
		     struct pv_error *error)
{
	const struct pv_process *process = &runtime->config->process;
	const bool ipv6 = process->metrics_address.len == PV_IPV6_LEN;
	const uint16_t port = process->metrics_port;
	struct sockaddr_in6 at6 = { .sin6_family = AF_INET6, .sin6_port = htons(port) };
	struct sockaddr_in at4 = { .sin_family = AF_INET, .sin_port = htons(port) };
	char text[PV_ADDRESS_TEXT_SIZE];

	*daemon = NULL;
	if (port == 0)
		return 0;
	memcpy(&at6.sin6_addr, process->metrics_address.bytes, PV_IPV6_LEN);
	memcpy(&at4.sin_addr, process->metrics_address.bytes, PV_IPV4_LEN);
	*daemon = MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | (ipv6 ? MHD_USE_DUAL_STACK : 0),
				   0, NULL, NULL, on_request, (void *)runtime, MHD_OPTION_SOCK_ADDR,
				   ipv6 ? (void *)&at6 : (void *)&at4, MHD_OPTION_CONNECTION_LIMIT,
				   MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, TIMEOUT_S,
				   MHD_OPTION_END);
	if (*daemon != NULL)
		return 0;
	return pv_fail(error, EADDRINUSE,
		       "%s: metrics: cannot listen on port %u of %s: %s; take a free port of "
		       "this machine",
		       runtime->config->file, port,
		       pv_format_address(text, &process->metrics_address), strerror(errno));
}

void pv_metrics_stop(struct MHD_Daemon *daemon)
{
	if (daemon != NULL)
		MHD_stop_daemon(daemon);
}
