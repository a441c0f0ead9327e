/* SPDX-License-Identifier: BSD-3-Clause */
/* Makes and checks the control socket, and implements the client's call. */
#include <libgen.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "daemon/control_clients.h"
#include "daemon/control_socket.h"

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

static void run(void *argument)
{
	struct pv_control_socket *control = argument;

	pv_control_clients_serve(control->fd, &control->commands, &control->thread);
}

/* Makes @folder if it is missing, or unless @make only finds out if it could. Sets errno if not. */
static bool provide_folder(const char *folder, bool make)
{
	struct sockaddr_un copy = address_of(folder);

	if (make)
		return mkdir(folder, S_IRWXU) == 0 || errno == EEXIST;
	return eaccess(folder, F_OK) == 0 ||
	       (errno == ENOENT && eaccess(dirname(copy.sun_path), W_OK | X_OK) == 0);
}

/*
 * Checks that a socket can be made at @path. If @make, it makes a missing folder and removes the
 * socket of a node that was killed. Returns -EEXIST if a node is running there.
 */
static int prepare_place(const char *path, bool make, struct pv_error *error)
{
	struct sockaddr_un copy = address_of(path);
	const char *folder = dirname(copy.sun_path);
	const int other = connect_to(path);
	struct stat info;

	if (other >= 0) {
		close(other);
		return pv_fail(error, EEXIST, "a node is running on %s already; stop it", path);
	}
	if (strlen(path) >= sizeof(copy.sun_path))
		return pv_fail(error, EINVAL, "%s is too long for a socket", path);
	if (!provide_folder(folder, make))
		return pv_fail(error, EIO, "cannot make the folder %s: %s", folder,
			       strerror(errno));
	if (stat(folder, &info) < 0)
		return 0; /* it is yet to be made */
	/* The folder's owner could replace the socket. */
	if (info.st_uid != geteuid() && info.st_uid != 0)
		return pv_fail(error, EPERM, "the folder %s is another user's", folder);
	if (!S_ISDIR(info.st_mode) || eaccess(folder, W_OK | X_OK) < 0)
		return pv_fail(error, EIO, "cannot make the socket %s: %s", path,
			       strerror(S_ISDIR(info.st_mode) ? errno : ENOTDIR));
	if (lstat(path, &info) < 0)
		return 0;
	if (other != -ECONNREFUSED || !S_ISSOCK(info.st_mode))
		return pv_fail(error, EIO, "cannot make the socket %s: the name is taken", path);
	if (make)
		unlink(path);
	return 0;
}

/* Binds @control to its path. */
static int start_listening(struct pv_control_socket *control, struct pv_error *error)
{
	const struct sockaddr_un address = address_of(control->path);
	const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int ret;

	if (fd >= 0 && fchmod(fd, S_IRUSR | S_IWUSR) == 0 &&
	    bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0 &&
	    listen(fd, SOMAXCONN) == 0) {
		control->fd = fd;
		return 0;
	}
	ret = pv_fail(error, EIO, "cannot make the socket %s: %s", control->path, strerror(errno));
	if (fd >= 0)
		close(fd);
	return ret;
}

/* Adds the setting and the cure to the message of a failure @ret. Returns @ret. */
static int blame_setting(const struct pv_config *config, int ret, struct pv_error *error)
{
	if (ret == 0)
		return 0;
	pv_error_append(error, "%s name another place", ret == -EEXIST ? ", or" : ";");
	return pv_fail_in(error, ret, "%s: control_socket", config->file);
}

int pv_control_socket_check(const struct pv_config *config, struct pv_error *error)
{
	return blame_setting(config, prepare_place(config->process.control_socket, false, error),
			     error);
}

int pv_control_socket_open(struct pv_control_socket *control, const struct pv_config *config,
			   struct pv_error *error)
{
	int ret;

	*control = (struct pv_control_socket){ .fd = -1 };
	control->path = strdup(config->process.control_socket);
	if (control->path == NULL)
		return pv_fail_memory(error);
	ret = prepare_place(control->path, true, error);
	return blame_setting(config, ret == 0 ? start_listening(control, error) : ret, error);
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
