/* SPDX-License-Identifier: BSD-3-Clause */
/* Chooses the arguments of DPDK's EAL for a node or for a private run, and starts and stops it. */
#include <pthread.h>
#include <rte_alarm.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>
#include <semaphore.h>

#include "dataplane/eal/devargs.h"
#include "dataplane/eal/eal.h"
#include "dataplane/eal/eal_args.h"
#include "dataplane/eal/system.h"

#define PRIVATE_HEAP_MB 512

#define CORE_OPTIONS "-l -c --lcores --coremask"
#define HEAP_OPTIONS "-m --memory-size"

static bool running;

void pv_eal_help_if_asked(char **args, int n_args)
{
	char help[] = "--help", *argv[] = { program_invocation_short_name, help, NULL };

	if (pv_eal_args_have(&(struct pv_eal_args){ .given = args, .n_given = n_args },
			     "-h --help"))
		rte_eal_init(2, argv);
}

/* Sets the message for a failure of rte_eal_init() with the errno @cause. Returns -EIO. */
static int explain_failure(int cause, struct pv_error *error)
{
	pv_error_set(error, "DPDK did not start: %s", rte_strerror(cause));
	pv_eal_explain(error);
	if (cause == EINVAL)
		pv_error_append(error, "; check the arguments after --, which '-- --help' lists");
	else
		pv_error_append(error, "; reserve hugepages with dpdk-hugepages.py and run it as "
				       "root, or add: -- --no-huge -m 512");
	return -EIO;
}

/* Starts the EAL with @args, and clears them. A NIC that DPDK cannot open is no failure here. */
static int start(struct pv_eal_args *args, struct pv_error *error)
{
	/* EAL reorders the array, but leaves the strings alone. */
	char *argv[PV_COUNT(args->argv)];
	int ret = pv_eal_args_finish(args, argv, error);

	if (ret >= 0)
		ret = pv_eal_init(ret, argv, pv_eal_args_have(args, "--log-level"));
	pv_eal_args_clear(args);
	if (ret > 0)
		return explain_failure(ret, error);
	running = ret == 0;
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

/* Maps lcore i to the CPU of worker i, unless the user has chosen the lcores. */
static void add_cores(struct pv_eal_args *args, const struct pv_cores *cores)
{
	char map[PV_MAX_WORKERS * sizeof("63@1023")];
	size_t len = 0;

	for (unsigned int i = 0; i < cores->count; i++)
		len += (size_t)snprintf(map + len, sizeof(map) - len, ",%u@%u", i, cores->cpu[i]);
	if (len != 0)
		pv_eal_args_add(args, CORE_OPTIONS, "--lcores=%s", map + 1);
}

/* Allows the PCI devices of the ports, or disables PCI: by default DPDK takes every NIC it can. */
static void add_nics(struct pv_eal_args *args, const struct pv_port_config *port_config)
{
	const int before = args->argc;

	for (unsigned int i = 0; i < port_config->n_ports; i++) {
		const char *device = port_config->ports[i].device;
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
	const struct pv_cores *cores = &config->process.cores;
	struct pv_eal_args args;
	int ret;

	pv_eal_args_init(&args, given, n_given);
	if (!pv_eal_args_have(&args, CORE_OPTIONS) && pv_eal_check_cores(cores, error) < 0) {
		pv_eal_args_clear(&args);
		return pv_fail_in(error, -EINVAL, "%s: cores", config->file);
	}
	pv_eal_args_add(&args, "--file-prefix", "--file-prefix=pathval-%s", config->self->name);
	add_nics(&args, &config->port_config);
	add_cores(&args, cores);
	/* If a NIC that the user allows fails to open, and no port names it, only DPDK can tell. */
	pv_eal_show_warnings(pv_eal_args_allow_nic(&args));
	ret = start(&args, error);
	pv_eal_show_warnings(false);
	if (ret == 0 && rte_lcore_count() < cores->count)
		return pv_fail(error, EINVAL,
			       "%s: cores: it lists %u, and the arguments after -- give DPDK only "
			       "%u; leave those out",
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

struct interrupt_thread {
	pthread_t id;
	sem_t cancelled;
};

/*
 * Cancels the thread that runs this alarm. That takes effect in the thread's next wait, when DPDK
 * has finished with the alarm.
 */
static void cancel_self(void *context)
{
	struct interrupt_thread *thread = context;

	thread->id = pthread_self();
	pthread_cancel(thread->id);
	sem_post(&thread->cancelled);
}

/*
 * Ends DPDK's interrupt thread. rte_eal_cleanup() wakes that thread and then unmaps the heap, while
 * the thread may still be reading the handles that a driver such as memif has left there. DPDK has
 * no call to end the thread, but it runs alarms on it.
 */
static void end_interrupt_thread(void)
{
	struct interrupt_thread thread;

	sem_init(&thread.cancelled, 0, 0);
	if (rte_eal_alarm_set(1, cancel_self, &thread) == 0) {
		while (sem_wait(&thread.cancelled) != 0)
			;
		pthread_join(thread.id, NULL);
	}
	sem_destroy(&thread.cancelled);
}

void pv_eal_stop(void)
{
	if (running) {
		end_interrupt_thread();
		rte_eal_cleanup();
	}
	running = false;
}
