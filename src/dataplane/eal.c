/* SPDX-License-Identifier: BSD-3-Clause */
#include <fcntl.h>
#include <pthread.h>
#include <rte_alarm.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>
#include <rte_log.h>
#include <rte_pci.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "eal.h"

#define MAX_ARGS 256
#define PRIVATE_HEAP_MB 512

/* DPDK is one to a process, and so is this. */
static struct {
	bool running;
	bool show_warnings;
	bool verbose;
	char complaint[256];
	int error_fd; /* standard error, also while that is silenced */
} eal = { .error_fd = STDERR_FILENO };

static ssize_t on_log(void *cookie, const char *text, size_t len)
{
	int level = rte_log_cur_msg_loglevel();

	(void)cookie;
	/* A critical message is DPDK's last word before it aborts. */
	if (eal.verbose || level <= (int)(eal.show_warnings ? RTE_LOG_WARNING : RTE_LOG_CRIT)) {
		(void)!write(eal.error_fd, text, len);
	} else if (level <= (int)RTE_LOG_ERR && eal.complaint[0] == '\0') {
		snprintf(eal.complaint, sizeof(eal.complaint), "%.*s", (int)len, text);
		eal.complaint[strcspn(eal.complaint, "\n")] = '\0';
	}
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

static bool has_argument(char **args, int n_args, const char *start)
{
	for (int i = 0; i < n_args; i++)
		if (strncmp(args[i], start, strlen(start)) == 0)
			return true;
	return false;
}

void pv_eal_help_if_asked(char **args, int n_args)
{
	char help[] = "--help", *argv[] = { program_invocation_short_name, help, NULL };

	if (has_argument(args, n_args, help) || has_argument(args, n_args, "-h"))
		rte_eal_init(2, argv);
}

/* When EAL fails it prints its whole usage and more, past its own log. Returns 0 or an errno. */
static int init_quietly(int argc, char **argv)
{
	int null = eal.verbose ? -1 : open("/dev/null", O_WRONLY | O_CLOEXEC), saved[3], ret;

	fflush(stdout);
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		saved[fd] = null >= 0 ? fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
		if (saved[fd] >= 0)
			dup2(null, fd);
	}
	eal.error_fd = saved[STDERR_FILENO] >= 0 ? saved[STDERR_FILENO] : STDERR_FILENO;
	ret = rte_eal_init(argc, argv) < 0 ? PV_MAX(rte_errno, 1) : 0;
	eal.error_fd = STDERR_FILENO;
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

static int start(const char **own, int n_own, char **args, int n_args, struct pv_error *error)
{
	static FILE *log;
	char *argv[MAX_ARGS + 1] = { NULL };
	int ret;

	if (n_own + n_args > MAX_ARGS)
		return pv_fail(error, E2BIG, "more than %d arguments for DPDK", MAX_ARGS);
	/* EAL reorders the array, but leaves the strings alone. */
	memcpy(argv, own, (size_t)n_own * sizeof(*argv));
	for (int i = 0; i < n_args; i++)
		argv[n_own + i] = args[i];
	eal.verbose = has_argument(args, n_args, "--log-level");
	log = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = on_log });
	if (log == NULL)
		return pv_fail_memory(error);
	rte_openlog_stream(log);
	ret = init_quietly(n_own + n_args, argv);
	if (ret != 0) {
		pv_error_set(error, "DPDK did not start: %s", rte_strerror(ret));
		pv_eal_explain(error);
		pv_error_append(
			error,
			ret == EINVAL
				? "; check the arguments after --, which '-- --help' lists"
				: "; reserve hugepages with dpdk-hugepages.py and run it as root, or add: -- --no-huge -m 512");
		return -EIO;
	}
	eal.running = true;
	pv_eal_forget();
	return 0;
}

bool pv_device_is_pci(const char *device)
{
	char name[PV_DEVICE_SIZE];
	struct rte_pci_addr address;

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(device, ","), device);
	return rte_pci_addr_parse(name, &address) == 0;
}

static bool chooses_cores(char **args, int n_args)
{
	return has_argument(args, n_args, "-l") || has_argument(args, n_args, "-c") ||
	       has_argument(args, n_args, "--lcores");
}

/* Writes the argument that gives each worker its core. */
static int map_cores(char *out, size_t size, const struct pv_config *config, struct pv_error *error)
{
	const struct pv_cores *cores = &config->service.cores;
	size_t len = (size_t)snprintf(out, size, "--lcores=");
	cpu_set_t allowed;

	CPU_ZERO(&allowed);
	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (unsigned int i = 0; i < cores->count; i++) {
		if (!CPU_ISSET(cores->cpu[i], &allowed))
			return pv_fail(
				error, EINVAL,
				"%s: cores: CPU %u is not among the %d that this process may use; "
				"list others, or widen its affinity with taskset",
				config->file, cores->cpu[i], CPU_COUNT(&allowed));
		len += (size_t)snprintf(out + len, size - len, "%s%u@%u", i == 0 ? "" : ",", i,
					cores->cpu[i]);
	}
	return 0;
}

int pv_eal_start(const struct pv_config *config, char **args, int n_args, struct pv_error *error)
{
	const struct pv_wiring *wiring = &config->wiring;
	const unsigned int workers = config->service.cores.count;
	char prefix[sizeof("--file-prefix=pathval-") + PV_NAME_SIZE];
	char lcores[sizeof("--lcores=") + PV_MAX_WORKERS * sizeof("63@1023")];
	const char *own[4 + 2 * PV_MAX_PORTS] = { program_invocation_short_name, prefix };
	int n_own = 2, ret;

	snprintf(prefix, sizeof(prefix), "--file-prefix=pathval-%s", config->self->name);
	for (unsigned int i = 0; i < wiring->n_ports; i++) {
		if (pv_device_is_pci(wiring->ports[i].device)) {
			own[n_own++] = "-a";
			own[n_own++] = wiring->ports[i].device;
		}
	}
	if (n_own == 2)
		own[n_own++] = "--no-pci";
	if (workers != 0 && !chooses_cores(args, n_args)) {
		if (map_cores(lcores, sizeof(lcores), config, error) < 0)
			return -EINVAL;
		own[n_own++] = lcores;
	}
	ret = start(own, n_own, args, n_args, error);
	if (ret == 0 && rte_lcore_count() < workers)
		return pv_fail(
			error, EINVAL,
			"%s: cores: it lists %u, and the arguments after -- give DPDK only %u; "
			"leave those out",
			config->file, workers, rte_lcore_count());
	return ret;
}

int pv_eal_start_private(size_t extra_len, char **args, int n_args, struct pv_error *error)
{
	char heap[32], lcores[32];
	/* Pages of the heap that nothing uses take no memory. */
	const char *own[] = { program_invocation_short_name,
			      "--no-pci",
			      "--no-huge",
			      heap,
			      "--no-shconf",
			      "--no-telemetry",
			      "--file-prefix=pathval",
			      lcores };
	int cpu = sched_getcpu(), ret;
	cpu_set_t allowed;
	bool known = sched_getaffinity(0, sizeof(allowed), &allowed) == 0;

	snprintf(heap, sizeof(heap), "-m%zu",
		 PRIVATE_HEAP_MB + ((extra_len + extra_len / 8) >> 20));
	if (chooses_cores(args, n_args))
		return start(own, PV_COUNT(own) - 1, args, n_args, error);
	/* EAL pins its thread. Undo that, or the stages of a pipeline could share one CPU. */
	snprintf(lcores, sizeof(lcores), "--lcores=0@%d", PV_MAX(cpu, 0));
	ret = start(own, PV_COUNT(own), args, n_args, error);
	if (known)
		sched_setaffinity(0, sizeof(allowed), &allowed);
	return ret;
}

struct farewell {
	pthread_t thread;
	sem_t said;
};

/* It takes effect in the thread's next wait, when DPDK is through with this alarm. */
static void cancel_self(void *context)
{
	struct farewell *farewell = context;

	farewell->thread = pthread_self();
	pthread_cancel(farewell->thread);
	sem_post(&farewell->said);
}

/*
 * rte_eal_cleanup() wakes DPDK's interrupt thread and then unmaps the heap, while that thread may
 * still be reading the handles that a driver such as memif has left there. DPDK has no call to end
 * the thread, but it runs alarms on it.
 */
static void end_interrupt_thread(void)
{
	struct farewell farewell;

	sem_init(&farewell.said, 0, 0);
	if (rte_eal_alarm_set(1, cancel_self, &farewell) == 0) {
		while (sem_wait(&farewell.said) != 0)
			;
		pthread_join(farewell.thread, NULL);
	}
	sem_destroy(&farewell.said);
}

void pv_eal_stop(void)
{
	if (eal.running) {
		end_interrupt_thread();
		rte_eal_cleanup();
	}
	eal.running = false;
}
