/* SPDX-License-Identifier: BSD-3-Clause */
/* Serves the control socket, one client at a time, and implements the client's call. */
#include <libgen.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "daemon/control_socket.h"

#define BACKLOG 16
#define MAX_REQUEST_LEN 8192
/*
 * The server takes clients in turn, so it gives each little time. A client waits for longer, since
 * a few slow ones may be ahead of it.
 */
#define SERVER_TIMEOUT_S 1
#define CLIENT_TIMEOUT_S 10
#define RELOAD_TIMEOUT_S 120

static struct sockaddr_un address_of(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	return address;
}

static void set_timeout(int fd, time_t seconds)
{
	const struct timeval timeout = { .tv_sec = seconds };

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
}

/* Connects to @path. Returns the socket, or a negative errno. */
static int connect_to(const char *path)
{
	const struct sockaddr_un address = address_of(path);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), ret;

	if (fd < 0)
		return -errno;
	set_timeout(fd, CLIENT_TIMEOUT_S);
	if (connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0)
		return fd;
	ret = -errno;
	close(fd);
	return ret;
}

/* Sends @json, and then shuts down the sending side to mark its end. */
static void send_json(int fd, const json_t *json)
{
	char *text = json_dumps(json, JSON_COMPACT);
	size_t left = text != NULL ? strlen(text) : 0;

	for (const char *at = text; left > 0;) {
		const ssize_t sent = send(fd, at, left, MSG_NOSIGNAL);

		if (sent <= 0)
			break;
		at += sent;
		left -= (size_t)sent;
	}
	free(text);
	shutdown(fd, SHUT_WR);
}

static size_t receive_some(void *buffer, size_t size, void *fd)
{
	return (size_t)recv(*(int *)fd, buffer, size, 0);
}

json_t *pv_control_ask(const char *path, json_t *request, struct pv_error *error)
{
	int fd = connect_to(path);
	json_t *answer = NULL;

	if (fd >= 0 && strcmp(pv_json_text(request, "command"), "reload") == 0)
		set_timeout(fd, RELOAD_TIMEOUT_S);
	if (fd >= 0 &&
	    json_object_set_new(request, "version", json_integer(PV_CONTROL_VERSION)) == 0) {
		send_json(fd, request);
		answer = json_load_callback(receive_some, &fd, 0, NULL);
	}
	json_decref(request);
	if (fd >= 0)
		close(fd);
	if (answer != NULL && json_object_get(answer, "error") == NULL)
		return answer;
	if (answer != NULL)
		pv_error_set(error, "%s", pv_json_text(answer, "error"));
	else if (fd >= 0)
		pv_error_set(error, "%s: the node does not answer; see whether it is stopped",
			     path);
	else
		pv_error_set(error, "%s: %s; start the node, and run pvctl as the same user", path,
			     fd == -ENOENT || fd == -ECONNREFUSED ? "no node is running there"
								  : strerror(-fd));
	json_decref(answer);
	return NULL;
}

/*
 * Returns whether the client is the node's user or root. The socket's mode already keeps others
 * out, but someone may have changed that mode.
 */
static bool is_owner(int fd)
{
	struct ucred peer;
	socklen_t len = sizeof(peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &len) == 0 &&
	       (peer.uid == geteuid() || peer.uid == 0);
}

static void serve_client(struct pv_control_socket *control, int fd)
{
	char text[MAX_REQUEST_LEN];
	json_t *request, *reply;
	ssize_t len;

	set_timeout(fd, SERVER_TIMEOUT_S);
	len = recv(fd, text, sizeof(text), MSG_WAITALL);
	request = json_loadb(text, (size_t)PV_MAX(len, 0), 0, NULL);
	reply = is_owner(fd) ? pv_commands_answer(&control->commands, request)
			     : json_pack("{s:s}", "error",
					 "this node answers only the user who runs it");
	send_json(fd, reply);
	json_decref(reply);
	json_decref(request);
}

static void run(void *argument)
{
	struct pv_control_socket *control = argument;

	while (pv_thread_is_wanted(&control->thread)) {
		const int fd = accept4(control->fd, NULL, NULL, SOCK_CLOEXEC);

		if (fd >= 0) {
			serve_client(control, fd);
			close(fd);
		} else if (errno != EINVAL) {
			sleep(1); /* out of descriptors or of memory */
		}
	}
}

/*
 * Makes the socket's folder if it is missing. Refuses another user's folder, since that user could
 * replace the socket.
 */
static int check_folder(const char *path, struct pv_error *error)
{
	struct sockaddr_un copy = address_of(path);
	const char *folder = dirname(copy.sun_path);
	struct stat info;

	if ((mkdir(folder, S_IRWXU) < 0 && errno != EEXIST) || stat(folder, &info) < 0)
		return pv_fail(error, EIO, "cannot make the folder %s: %s", folder,
			       strerror(errno));
	if (info.st_uid != geteuid() && info.st_uid != 0)
		return pv_fail(error, EPERM, "the folder %s is another user's", folder);
	return 0;
}

/* Binds @control to @path, where it replaces a stale socket. Returns -EEXIST for a live one. */
static int listen_on(struct pv_control_socket *control, const char *path, struct pv_error *error)
{
	const struct sockaddr_un address = address_of(path);
	const int other = connect_to(path);
	struct stat info;
	int fd, ret;

	if (other >= 0) {
		close(other);
		return pv_fail(error, EEXIST, "a node is running on %s already; stop it", path);
	}
	if (strlen(path) >= sizeof(address.sun_path))
		return pv_fail(error, EINVAL, "%s is too long for a socket", path);
	if (check_folder(path, error) < 0)
		return -EPERM;
	if (other == -ECONNREFUSED && lstat(path, &info) == 0 && S_ISSOCK(info.st_mode))
		unlink(path); /* it is left from a node that was killed */
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd >= 0 && fchmod(fd, S_IRUSR | S_IWUSR) == 0 &&
	    bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0 &&
	    listen(fd, BACKLOG) == 0) {
		control->fd = fd;
		return 0;
	}
	ret = pv_fail(error, EIO, "cannot make the socket %s: %s", path, strerror(errno));
	if (fd >= 0)
		close(fd);
	return ret;
}

int pv_control_socket_open(struct pv_control_socket *control, const struct pv_config *config,
			   struct pv_error *error)
{
	int ret;

	*control = (struct pv_control_socket){ .fd = -1 };
	control->path = strdup(config->process.control_socket);
	if (control->path == NULL)
		return pv_fail_memory(error);
	ret = listen_on(control, control->path, error);
	if (ret == 0)
		return 0;
	pv_error_append(error, "%s name another place", ret == -EEXIST ? ", or" : ";");
	return pv_fail_in(error, ret, "%s: control_socket", config->file);
}

int pv_control_socket_serve(struct pv_control_socket *control, struct pv_commands commands,
			    struct pv_error *error)
{
	control->commands = commands;
	return pv_thread_start(&control->thread, "pv-control", run, control, error);
}

void pv_control_socket_close(struct pv_control_socket *control)
{
	if (control->fd >= 0) {
		unlink(control->path);
		shutdown(control->fd, SHUT_RDWR);
		pv_thread_stop(&control->thread);
		close(control->fd);
	}
	free(control->path);
	*control = (struct pv_control_socket){ .fd = -1 };
}
