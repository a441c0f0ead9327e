/* SPDX-License-Identifier: BSD-3-Clause */
#include <fcntl.h>
#include <pthread.h>
#include <rte_alarm.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>
#include <rte_log.h>
#include <rte_version.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "devargs.h"
#include "eal.h"
#include "eal_args.h"
#include "system.h"

#define PRIVATE_HEAP_MB 512

#define CORE_OPTIONS "-l -c --lcores --coremask"
#define HEAP_OPTIONS "-m --memory-size"

/* DPDK is one to a process, and so is this. */
static struct {
	bool running;
	bool show_warnings;
	bool verbose;
	char complaint[400]; /* DPDK's errors since pv_eal_forget(), as far as they fit */
	int error_fd;	     /* standard error, also while that is silenced */
} eal = { .error_fd = STDERR_FILENO };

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

static ssize_t on_log(void *cookie, const char *text, size_t len)
{
	const unsigned int level = (unsigned int)rte_log_cur_msg_loglevel();

	(void)cookie;
	/* A critical message is DPDK's last word before it aborts. After an alert it returns. */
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

void pv_eal_help_if_asked(char **args, int n_args)
{
	char help[] = "--help", *argv[] = { program_invocation_short_name, help, NULL };

	if (pv_eal_args_have(&(struct pv_eal_args){ .given = args, .n_given = n_args },
			     "-h --help"))
		rte_eal_init(2, argv);
}

/*
 * Since 25.11, rte_eal_init() ends the process on an argument that it cannot parse. So a child
 * tries them first, with --help to stop it before it does anything. @argv has room for that.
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
	if (!can_parse(argc, argv))
		ret = EINVAL;
	else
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

static int explain_failure(int cause, struct pv_error *error)
{
	pv_error_set(error, "DPDK did not start: %s", rte_strerror(cause));
	pv_eal_explain(error);
	pv_error_append(
		error,
		cause == EINVAL
			? "; check the arguments after --, which '-- --help' lists"
			: "; reserve hugepages with dpdk-hugepages.py and run it as root, or add: -- --no-huge -m 512");
	return -EIO;
}

/* Clears @args. A NIC that DPDK cannot open does not keep it from starting. */
static int start(struct pv_eal_args *args, struct pv_error *error)
{
	static FILE *log;
	/* EAL reorders the array, but leaves the strings alone. */
	char *argv[PV_COUNT(args->argv)];
	int ret = pv_eal_args_finish(args, argv, error);

	eal.verbose = pv_eal_args_have(args, "--log-level");
	log = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = on_log });
	if (log == NULL)
		ret = pv_fail_memory(error);
	if (ret >= 0) {
		rte_openlog_stream(log);
		ret = init_quietly(ret, argv);
	}
	pv_eal_args_clear(args);
	if (ret > 0)
		return explain_failure(ret, error);
	eal.running = ret == 0;
	pv_eal_forget();
	return ret;
}

int pv_eal_check_cores(const struct pv_cores *cores, struct pv_error *error)
{
	const cpu_set_t usable = pv_usable_cpus();

	for (unsigned int i = 0; i < cores->count; i++)
		if (!CPU_ISSET(cores->cpu[i], &usable))
			return pv_fail(
				error, EINVAL,
				"CPU %u is not among the %d that this process may use; list "
				"others, or add it to the cpuset of the unit or the container",
				cores->cpu[i], CPU_COUNT(&usable));
	return 0;
}

/* Gives each worker its core. */
static void add_cores(struct pv_eal_args *args, const struct pv_cores *cores)
{
	char map[PV_MAX_WORKERS * sizeof("63@1023")];
	size_t len = 0;

	for (unsigned int i = 0; i < cores->count; i++)
		len += (size_t)snprintf(map + len, sizeof(map) - len, ",%u@%u", i, cores->cpu[i]);
	if (len != 0)
		pv_eal_args_add(args, CORE_OPTIONS, "--lcores=%s", map + 1);
}

/* If no PCI device is named, DPDK would take every NIC that it can. */
static void add_nics(struct pv_eal_args *args, const struct pv_wiring *wiring)
{
	const int before = args->argc;

	for (unsigned int i = 0; i < wiring->n_ports; i++) {
		const char *device = wiring->ports[i].device;
		struct rte_pci_addr nics[PV_MAX_DEVICE_NICS];
		char member[PCI_PRI_STR_SIZE];

		for (unsigned int n = 0, count = pv_device_nics(device, nics); n < count; n++) {
			rte_pci_device_name(&nics[n], member, sizeof(member));
			pv_eal_args_add(args, "", "--allow=%s",
					pv_device_is_pci(device) ? device : member);
		}
	}
	if (args->argc == before && !pv_eal_args_allow_nic(args))
		pv_eal_args_add(args, "--no-pci", "--no-pci");
}

int pv_eal_start(const struct pv_config *config, char **given, int n_given, struct pv_error *error)
{
	const struct pv_cores *cores = &config->service.cores;
	struct pv_eal_args args;
	int ret;

	pv_eal_args_init(&args, given, n_given);
	if (!pv_eal_args_have(&args, CORE_OPTIONS) && pv_eal_check_cores(cores, error) < 0) {
		pv_eal_args_clear(&args);
		return pv_fail_in(error, -EINVAL, "%s: cores", config->file);
	}
	pv_eal_args_add(&args, "--file-prefix", "--file-prefix=pathval-%s", config->self->name);
	add_nics(&args, &config->wiring);
	add_cores(&args, cores);
	/* Only DPDK would notice that such a NIC, which no port names, has not opened. */
	eal.show_warnings = pv_eal_args_allow_nic(&args);
	ret = start(&args, error);
	eal.show_warnings = false;
	if (ret == 0 && rte_lcore_count() < cores->count)
		return pv_fail(
			error, EINVAL,
			"%s: cores: it lists %u, and the arguments after -- give DPDK only %u; "
			"leave those out",
			config->file, cores->count, rte_lcore_count());
	return ret;
}

int pv_eal_start_private(size_t extra_len, char **given, int n_given, struct pv_error *error)
{
	const int cpu = sched_getcpu();
	struct pv_eal_args args;
	cpu_set_t allowed;
	bool unpin;
	int ret;

	pv_eal_args_init(&args, given, n_given);
	pv_eal_args_add(&args, "--no-pci", "--no-pci");
	pv_eal_args_add(&args, "--no-huge", "--no-huge");
	/* Pages of the heap that nothing uses take no memory. */
	pv_eal_args_add(&args, HEAP_OPTIONS, "-m%zu",
			PRIVATE_HEAP_MB + ((extra_len + extra_len / 8) >> 20));
	pv_eal_args_add(&args, "--no-shconf", "--no-shconf");
	pv_eal_args_add(&args, "--no-telemetry --telemetry", "--no-telemetry");
	pv_eal_args_add(&args, "--file-prefix", "--file-prefix=pathval");
	pv_eal_args_add(&args, CORE_OPTIONS, "--lcores=0@%d", PV_MAX(cpu, 0));
	/* EAL pins its thread. Undo that, or the stages of a pipeline could share one CPU. */
	unpin = !pv_eal_args_have(&args, CORE_OPTIONS) &&
		sched_getaffinity(0, sizeof(allowed), &allowed) == 0;
	ret = start(&args, error);
	if (unpin)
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
