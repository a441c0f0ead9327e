/* SPDX-License-Identifier: BSD-3-Clause */
/* Serves the page of metrics.c over HTTP. */
#include <microhttpd.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/metrics.h"
#include "daemon/metrics_server.h"
#include "util/guarded_map.h"

#define MAX_SILENT 64U
#define MAX_SERVED 16U /* each may hold a copy of the page */
/* The library stops accepting at its limit, and counts connections that are about to close. */
#define MAX_CONNECTIONS (2 * (MAX_SILENT + MAX_SERVED))
#define TIMEOUT_S 5U

/* Connections, the oldest first. A new one displaces the oldest, and so never has to wait. */
struct queue {
	unsigned int count;
	struct MHD_Connection *connections[MAX_SILENT];
};

/* Only the library's one thread uses the queues. */
struct pv_metrics_server {
	const struct pv_runtime *runtime;
	struct MHD_Daemon *daemon;
	struct queue silent; /* these have not yet sent a whole request */
	struct queue served;
};

union endpoint {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

static void leave(struct queue *queue, const struct MHD_Connection *connection)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < queue->count; i++)
		if (queue->connections[i] != connection)
			queue->connections[kept++] = queue->connections[i];
	queue->count = kept;
}

/* Appends @connection to @queue. If that holds @most already, it ends the oldest connection. */
static void join(struct queue *queue, unsigned int most, struct MHD_Connection *connection)
{
	if (queue->count == most) {
		struct MHD_Connection *oldest = queue->connections[0];

		shutdown(MHD_get_connection_info(oldest, MHD_CONNECTION_INFO_CONNECTION_FD)
				 ->connect_fd,
			 SHUT_RDWR);
		leave(queue, oldest);
	}
	queue->connections[queue->count++] = connection;
}

static void on_connection(void *context, struct MHD_Connection *connection,
			  void **state __rte_unused, enum MHD_ConnectionNotificationCode event)
{
	struct pv_metrics_server *server = context;

	leave(&server->silent, connection);
	leave(&server->served, connection);
	if (event == MHD_CONNECTION_NOTIFY_STARTED)
		join(&server->silent, MAX_SILENT, connection);
}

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
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
				  const char *method, const char *version __rte_unused,
				  const char *upload __rte_unused, size_t *upload_len __rte_unused,
				  void **state __rte_unused)
/* NOLINTEND(readability-non-const-parameter) */
{
	const bool found = strcmp(url, "/metrics") == 0 &&
			   (strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0);
	struct pv_metrics_server *server = context;
	const struct pv_runtime *runtime = server->runtime;
	struct MHD_Response *response;
	enum MHD_Result result;

	leave(&server->silent, connection);
	leave(&server->served, connection);
	join(&server->served, MAX_SERVED, connection);
	pv_guarded_map_admit_thread(); /* the page has counts from the audit log */
	response = make_page(runtime, found);
	if (response == NULL)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
				"text/plain; version=0.0.4");
	result = MHD_queue_response(connection, found ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND, response);
	MHD_destroy_response(response);
	return result;
}

/* Returns a socket that is bound to the address of the setting metrics, or a negative errno. */
static int bind_socket(const struct pv_config *config, struct pv_error *error)
{
	const struct pv_address *address = &config->process.metrics_address;
	const uint16_t port = config->process.metrics_port;
	const bool ipv6 = address->len == PV_IPV6_LEN;
	union endpoint at = { .ipv6 = { .sin6_family = ipv6 ? AF_INET6 : AF_INET,
					.sin6_port = htons(port) } };
	const int fd = socket(at.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	char text[PV_ADDRESS_TEXT_SIZE];
	int code;

	memcpy(ipv6 ? (void *)&at.ipv6.sin6_addr : &at.ipv4.sin_addr, address->bytes, address->len);
	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
	    (!ipv6 || setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int)) == 0) &&
	    bind(fd, &at.any, sizeof(at)) == 0)
		return fd;
	code = errno;
	if (fd >= 0)
		close(fd);
	return pv_fail(error, EADDRINUSE,
		       "%s: metrics: cannot listen on port %u of %s: %s; take a free port of "
		       "this machine",
		       config->file, port, pv_format_address(text, address), strerror(code));
}

int pv_metrics_check(const struct pv_config *config, struct pv_error *error)
{
	int fd;

	if (config->process.metrics_port == 0)
		return 0;
	fd = bind_socket(config, error);
	return fd < 0 ? fd : close(fd);
}

int pv_metrics_start(struct pv_metrics_server **started, const struct pv_runtime *runtime,
		     struct pv_error *error)
{
	struct pv_metrics_server *server;
	int fd, ret;

	*started = NULL;
	if (runtime->config->process.metrics_port == 0)
		return 0;
	fd = bind_socket(runtime->config, error);
	if (fd < 0)
		return fd;
	server = calloc(1, sizeof(*server));
	if (server != NULL && listen(fd, SOMAXCONN) == 0) {
		server->runtime = runtime;
		server->daemon = MHD_start_daemon(
			MHD_USE_POLL_INTERNAL_THREAD, 0, NULL, NULL, on_request, server,
			MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_NOTIFY_CONNECTION, on_connection,
			server, MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
			MHD_OPTION_CONNECTION_TIMEOUT, TIMEOUT_S, MHD_OPTION_END);
	}
	if (server != NULL && server->daemon != NULL) {
		*started = server;
		return 0;
	}
	ret = pv_fail(error, EAGAIN, "%s: metrics: cannot start the server: %s",
		      runtime->config->file, strerror(errno));
	close(fd);
	free(server);
	return ret;
}

void pv_metrics_stop(struct pv_metrics_server *server)
{
	if (server != NULL)
		MHD_stop_daemon(server->daemon);
	free(server);
}
