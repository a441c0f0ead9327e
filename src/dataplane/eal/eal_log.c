/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps DPDK's own output from the user, and saves its errors for the messages of pathval. */
#include <fcntl.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_log.h>
#include <rte_version.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dataplane/eal/eal.h"

/* The state of DPDK's log. It is global, because a process has only one DPDK. */
static struct {
	bool show_warnings;
	bool verbose;
	char complaint[400]; /* DPDK's errors since pv_eal_forget(), as far as they fit */
	int error_fd;	     /* standard error, also while that is silenced */
} eal = { .error_fd = STDERR_FILENO };

/* Saves one error of DPDK, unless it is a repetition or does not fit beside the earlier ones. */
static void keep_complaint(const char *text, size_t len)
{
	const size_t kept = strlen(eal.complaint);

	while (len > 0 && strchr("\n .", text[len - 1]) != NULL)
		len--;
	if (kept == 0 || (kept + strlen("; ") + len < sizeof(eal.complaint) &&
			  memmem(eal.complaint, kept, text, len) == NULL))
		snprintf(eal.complaint + kept, sizeof(eal.complaint) - kept, "%s%.*s",
			 kept != 0 ? "; " : "", (int)len, text);
}

/* Prints, saves or discards one message. This is the write function of DPDK's log stream. */
static ssize_t on_log(void *cookie, const char *text, size_t len)
{
	const unsigned int level = (unsigned int)rte_log_cur_msg_loglevel();

	(void)cookie;
	/* DPDK aborts after a critical message, so that is shown. After an alert it returns. */
	if (eal.verbose || level == RTE_LOG_CRIT || (eal.show_warnings && level <= RTE_LOG_WARNING))
		(void)!write(eal.error_fd, text, len);
	else if (level <= RTE_LOG_ERR)
		keep_complaint(text, len);
	return (ssize_t)len;
}

void pv_eal_explain(struct pv_error *error)
{
	if (eal.complaint[0] != '\0')
		pv_error_append(error, " (DPDK: %s)", eal.complaint);
	pv_eal_forget();
}

void pv_eal_forget(void)
{
	eal.complaint[0] = '\0';
}

void pv_eal_show_warnings(bool show)
{
	eal.show_warnings = show;
}

/*
 * Returns false if the EAL cannot parse @argv. Since DPDK 25.11, rte_eal_init() ends the process in
 * that case. So a child tries the arguments first, with --help added to stop it before it does
 * anything.
 */
static bool can_parse(int argc, char **argv)
{
	char help[] = "--help";
	int complaint[2], status = 0;
	pid_t child;

	if (RTE_VERSION < RTE_VERSION_NUM(25, 11, 0, 0) || pipe2(complaint, O_CLOEXEC) < 0)
		return true;
	fflush(NULL);
	child = fork();
	if (child == 0) {
		close(STDOUT_FILENO);
		eal.error_fd = complaint[1];
		eal.show_warnings = true;
		eal.verbose = false;
		memmove(argv + 2, argv + 1, (size_t)argc * sizeof(*argv));
		argv[1] = help;
		rte_eal_init(argc + 1, argv);
		_exit(EXIT_FAILURE);
	}
	close(complaint[1]);
	if (child > 0 && waitpid(child, &status, 0) == child && status != 0) {
		char text[sizeof(eal.complaint)];
		const ssize_t len = read(complaint[0], text, sizeof(text));

		keep_complaint(text, len > 0 ? (size_t)len : 0);
	}
	close(complaint[0]);
	return status == 0;
}

/*
 * Runs rte_eal_init() with standard output and error sent to /dev/null, because a failing EAL
 * prints its whole usage and more without going through its log. Returns 0 or a positive errno.
 */
static int init_quietly(int argc, char **argv)
{
	int null = eal.verbose ? -1 : open("/dev/null", O_WRONLY | O_CLOEXEC), saved[3], ret;

	fflush(stdout);
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		saved[fd] = null >= 0 ? fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
		if (saved[fd] >= 0)
			dup2(null, fd);
	}
	__atomic_store_n(&eal.error_fd, PV_MAX(saved[STDERR_FILENO], STDERR_FILENO),
			 __ATOMIC_RELAXED);
	if (!can_parse(argc, argv))
		ret = EINVAL;
	else
		ret = rte_eal_init(argc, argv) < 0 ? PV_MAX(rte_errno, 1) : 0;
	__atomic_store_n(&eal.error_fd, STDERR_FILENO, __ATOMIC_RELAXED);
	fflush(stdout);
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		if (saved[fd] >= 0) {
			dup2(saved[fd], fd);
			close(saved[fd]);
		}
	}
	if (null >= 0)
		close(null);
	return ret;
}

void pv_eal_restore_stderr(void)
{
	dup2(__atomic_load_n(&eal.error_fd, __ATOMIC_RELAXED), STDERR_FILENO);
}

int pv_eal_init(int argc, char **argv, bool verbose)
{
	static FILE *log;

	log = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = on_log });
	if (log == NULL)
		return ENOMEM;
	eal.verbose = verbose;
	rte_openlog_stream(log);
	return init_quietly(argc, argv);
}
