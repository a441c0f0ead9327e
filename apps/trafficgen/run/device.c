/* SPDX-License-Identifier: BSD-3-Clause */
/* Configures, starts and stops the child process that serves as the device under test. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "apps/common/cli.h"
#include "apps/trafficgen/run/device.h"
#include "daemon/control_socket.h"
#include "dataplane/net/inet.h"
#include "provision/provision.h"
#include "util/file.h"

#define SOCKET "control"
#define LOG "log"

/* The ring out of the device is the longer one, so that it holds all packets in flight. */
#define RING_IN_LOG2 10
#define RING_OUT_LOG2 11
#define MEMIF_BUFFER_LEN 2048

/* Sizes the replay filter when no rate is given. No node reaches this on one memif queue. */
#define TOP_RATE 16000000
#define SLOW_TOP_RATE 100000
#define MIN_REPLAY_RATE 100000

#define SPARE_NS (PV_NS_PER_S * 3600) /* for setting up, and the pauses between rounds */

#define FRAMES_FOR_A_CORE 16384 /* more than a node takes with any protocol */
#define BASE_HEAP_MB 256

/* A command line under construction. The entries of argv point into text. */
struct command {
	char *argv[32];
	size_t count;
	char text[4 * PATH_MAX];
	size_t len;
};

/* Appends one formatted argument to @command. */
PV_PRINTF(2, 3) static void add(struct command *command, const char *format, ...)
{
	char *word = command->argv[command->count++] = command->text + command->len;
	va_list args;

	va_start(args, format);
	vsnprintf(word, sizeof(command->text) - command->len, format, args);
	va_end(args);
	command->len += strlen(word) + 1;
}

/* Returns the value of the lab's --set that begins with @start, such as "cores=", or NULL. */
static const char *assigned_value(const struct pv_lab *lab, const char *start)
{
	for (unsigned int i = 0; i < lab->n_assignments; i++)
		if (strncmp(lab->assignments[i], start, strlen(start)) == 0)
			return lab->assignments[i] + strlen(start);
	return NULL;
}

/* Returns whether CPU number @cpu is one of @cores. */
static bool has_cpu(const struct pv_cores *cores, unsigned int cpu)
{
	for (unsigned int i = 0; i < cores->count; i++)
		if (cores->cpu[i] == cpu)
			return true;
	return false;
}

/*
 * Gives the device the first CPU that the generator leaves free, unless --set names its cores. If
 * no CPU is free, the device shares one and a warning is logged. The choice goes into @device and
 * args->lab.
 */
static int choose_cores(struct run_device *device, struct run_arguments *args,
			struct pv_error *error)
{
	unsigned int spare = args->cores.cpu[0];

	sched_getaffinity(0, sizeof(device->cpus), &device->cpus);
	for (unsigned int cpu = CPU_SETSIZE; cpu-- > 0;)
		if (CPU_ISSET(cpu, &device->cpus) && !has_cpu(&args->cores, cpu))
			spare = cpu;
	snprintf(device->settings[0], sizeof(device->settings[0]), "cores=%u", spare);
	if ((assigned_value(&args->lab, "cores=") == NULL &&
	     pv_lab_set(&args->lab, device->settings[0], error) < 0) ||
	    pv_parse_cores(assigned_value(&args->lab, "cores="), &device->cores, error) < 0)
		return -EINVAL;
	device->has_own_cores = true;
	for (unsigned int i = 0; i < device->cores.count; i++)
		device->has_own_cores &= !has_cpu(&args->cores, device->cores.cpu[i]);
	if (!device->has_own_cores)
		pv_cli_log("warning: the device shares a CPU with the generator, so the figures "
			   "are too low");
	return 0;
}

/* Sets the device's replay_rate for the offered load, unless the user has set it. */
static int size_filter(struct run_device *device, struct run_arguments *args,
		       struct pv_error *error)
{
	const uint64_t top = args->lab.protocol->slow ? SLOW_TOP_RATE : TOP_RATE;
	/* The filter ages by the stamps, which follow the rate even if the device cannot. */
	const uint64_t rate = args->rate != 0 ? PV_MAX(args->rate, MIN_REPLAY_RATE) : top;

	if (assigned_value(&args->lab, "replay_rate=") != NULL)
		return 0;
	snprintf(device->settings[1], sizeof(device->settings[1]), "replay_rate=%" PRIu64,
		 PV_MIN(rate, 2 * top));
	return pv_lab_set(&args->lab, device->settings[1], error);
}

/* Writes the device arguments for both ends of the memif ports. A frame must fit one buffer. */
static void name_ports(struct run_device *device, struct run_arguments *args,
		       const struct pv_params *params)
{
	const size_t longest = sizeof(struct pv_ether) + args->lab.mtu - params->mtu +
			       params->protocol->format.header_len(params) + args->sizes.longest;

	for (unsigned int i = 0; i < PV_COUNT(args->ports); i++) {
		snprintf(device->near_ports[i], PV_DEVICE_SIZE,
			 "net_memif%u,role=server,id=%u,socket=%s/memif,socket-abstract=no", i, i,
			 device->tempdir.path);
		snprintf(device->far_ports[i], PV_DEVICE_SIZE,
			 "net_memif%u,role=client,id=%u,socket=%s/memif,socket-abstract=no,"
			 "rsize=%d,bsize=%zu",
			 i, i, device->tempdir.path, i == 0 ? RING_IN_LOG2 : RING_OUT_LOG2,
			 PV_MAX(PV_ROUND_UP(longest, PV_CACHE_LINE), MEMIF_BUFFER_LEN));
		args->ports[args->n_ports++] = device->near_ports[i];
		args->lab.devices[i] = device->far_ports[i];
	}
}

/* Writes the name of the device's node file into @path, and returns @path. */
static const char *config_of(char path[PATH_MAX], const struct run_arguments *args)
{
	char name[PV_NAME_SIZE];

	snprintf(path, PATH_MAX, "%s/%s.yaml", args->folder,
		 pv_lab_name(name, &args->lab, args->hop));
	return path;
}

/*
 * Moves the device's control socket into the private folder. The default path depends only on the
 * node's name, so concurrent runs would collide.
 */
static int set_control_socket(const struct run_arguments *args, struct pv_error *error)
{
	char path[PATH_MAX];
	FILE *file = fopen(config_of(path, args), "ae");

	if (file != NULL)
		fputs("control_socket: " SOCKET "\n", file);
	if (file == NULL || fclose(file) != 0)
		return pv_fail(error, EIO, "%s: %s", path, strerror(errno));
	return 0;
}

/*
 * Provisions the lab for no longer than the run can need, as each session has keys for each epoch.
 */
static void limit_epochs(struct run_arguments *args)
{
	const uint64_t longest_ns = SPARE_NS + args->duration_ns * (args->search ? 1000 : 100);

	args->lab.epochs = (uint32_t)PV_MIN(longest_ns / args->lab.settings.timing.epoch_ns + 2,
					    PV_DEFAULT_EPOCHS);
}

int run_device_prepare(struct run_device *device, struct run_arguments *args,
		       const struct pv_params *params, struct pv_error *error)
{
	device->is_node = !args->plain;
	device->program = args->plain		     ? "dpdk-testpmd"
			  : args->hop == 0	     ? "pv-source"
			  : args->hop < params->hops ? "pv-router"
						     : "pv-destination";
	if (choose_cores(device, args, error) < 0 || size_filter(device, args, error) < 0 ||
	    run_tempdir_make(&device->tempdir, error) < 0)
		return -EINVAL;
	args->folder = device->tempdir.path;
	name_ports(device, args, params);
	limit_epochs(args);
	if (pv_lab_write(&args->lab, args->folder, pv_clock_ns(CLOCK_REALTIME), error) < 0)
		return -EIO;
	return set_control_socket(args, error);
}

/*
 * Appends the EAL options that let the device run without PCI, hugepages or shared files, with a
 * heap sized for its cores and the lab's MTU.
 */
static void add_eal_arguments(struct command *command, const struct run_device *device,
			      const struct pv_lab *lab)
{
	const size_t frame_len = PV_MAX(lab->mtu, MEMIF_BUFFER_LEN) + 512;

	add(command, "--no-pci");
	add(command, "--no-huge");
	add(command, "--no-shconf");
	add(command, "--no-telemetry");
	add(command, "-m%zu",
	    BASE_HEAP_MB + (frame_len * FRAMES_FOR_A_CORE * device->cores.count >> 20));
}

/* Builds a node's command line. It prefers the program beside this one to any on the PATH. */
static void command_node(struct command *command, const struct run_device *device,
			 const struct run_arguments *args)
{
	char path[PATH_MAX] = "";
	char *beside = readlink("/proc/self/exe", path, sizeof(path) - 1) > 0
			       ? pv_file_beside(path, device->program)
			       : NULL;

	add(command, "%s", beside != NULL && access(beside, X_OK) == 0 ? beside : device->program);
	free(beside);
	add(command, "--config=%s", config_of(path, args));
	if (device->has_own_cores)
		add(command, "--busy-poll");
	add(command, "--");
	add_eal_arguments(command, device, &args->lab);
}

/*
 * Builds the command line of testpmd, which forwards on one core. Its main thread only sleeps,
 * because the period of its statistics is longer than a run.
 */
static void command_testpmd(struct command *command, const struct run_device *device,
			    const struct run_arguments *args)
{
	add(command, "%s", device->program);
	add_eal_arguments(command, device, &args->lab);
	add(command, "--lcores=(0,1)@%u", device->cores.cpu[0]);
	add(command, "--vdev=%s", device->far_ports[0]);
	add(command, "--vdev=%s", device->far_ports[1]);
	add(command, "--");
	add(command, "--forward-mode=mac");
	add(command, "--total-num-mbufs=%d", FRAMES_FOR_A_CORE / 4);
	add(command, "--mbuf-size=%u", PV_MAX(args->lab.mtu, MEMIF_BUFFER_LEN) + 256);
	add(command, "--no-mlockall");
	add(command, "--disable-link-check");
	add(command, "--stats-period=65534");
}

/*
 * Executes the device. This runs after fork() in a process with threads, so it makes only system
 * calls.
 */
__attribute__((noreturn)) static void exec_device(const struct run_device *device, char **argv,
						  int log, pid_t parent)
{
	/* Ctrl-C is for the generator, which still has to ask for the counters. */
	setsid();
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
	    dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0) {
		sched_setaffinity(0, sizeof(device->cpus), &device->cpus);
		execvp(argv[0], argv);
	}
	_exit(127);
}

int run_device_start(struct run_device *device, const struct run_arguments *args,
		     struct pv_error *error)
{
	const pid_t parent = getpid();
	struct command command = { .count = 0 };
	char path[PATH_MAX];
	int log;

	(device->is_node ? command_node : command_testpmd)(&command, device, args);
	snprintf(path, sizeof(path), "%s/" LOG, device->tempdir.path);
	log = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (log < 0)
		return pv_fail(error, EIO, "%s: %s", path, strerror(errno));
	device->pid = fork();
	if (device->pid == 0)
		exec_device(device, command.argv, log, parent);
	if (device->pid < 0)
		pv_error_set(error, "cannot start %s: %s", device->program, strerror(errno));
	close(log);
	return device->pid < 0 ? -EAGAIN : 0;
}

/* Turns the wait @status of the device into an error message, and returns a negative errno. */
static int explain_exit(const struct run_device *device, int status, struct pv_error *error)
{
	char path[PATH_MAX], line[512], last[sizeof(line)] = "";
	FILE *log;

	if (WIFSIGNALED(status))
		return pv_fail(error, ECHILD, "%s has ended: %s", device->program,
			       strsignal(WTERMSIG(status)));
	if (WEXITSTATUS(status) == 127)
		return pv_fail(error, ENOENT, "cannot run %s; install it on the PATH%s",
			       device->program,
			       device->is_node ? "" : " (Debian has it in dpdk-dev)");
	snprintf(path, sizeof(path), "%s/" LOG, device->tempdir.path);
	log = fopen(path, "re");
	while (log != NULL && fgets(line, sizeof(line), log) != NULL)
		if (line[0] != '\n')
			snprintf(last, sizeof(last), "%.*s", (int)strcspn(line, "\n"), line);
	if (log != NULL)
		fclose(log);
	return pv_fail(error, ECHILD, "%s has ended with status %d: %s", device->program,
		       WEXITSTATUS(status), last);
}

int run_device_check(struct run_device *device, struct pv_error *error)
{
	int status;

	if (device->pid <= 0 || waitpid(device->pid, &status, WNOHANG) <= 0)
		return 0;
	device->pid = 0;
	return explain_exit(device, status, error);
}

/* Adds to @own what a node's @stats say of own->protocol. */
static void read_totals(struct pv_protocol_totals *own, const json_t *stats)
{
	const struct pv_protocol *protocol = own->protocol;
	const json_t *counters =
		json_object_get(json_object_get(stats, "protocols"), protocol->name);
	const json_t *path;
	size_t index;

	for (unsigned int i = 0; i < protocol->n_counters; i++)
		own->counters[i] += pv_json_number(counters, protocol->counters[i]);
	json_array_foreach(json_object_get(stats, "paths"), index, path) {
		const int found =
			pv_find_word(pv_json_text(json_object_get(path, "finding"), "conclusion"),
				     pv_conclusion_names, PV_CONCLUSIONS);

		for (unsigned int i = 0; i < protocol->session.n_counters; i++)
			own->session_counters[i] += pv_json_number(
				json_object_get(path, "counters"), protocol->session.counters[i]);
		if (found >= 0)
			own->findings[found]++;
	}
}

int run_device_drops(const struct run_device *device, uint64_t dropped[PV_VERDICTS],
		     struct pv_protocol_totals *own, struct pv_error *error)
{
	char path[PATH_MAX];
	json_t *stats;

	memset(dropped, 0, PV_VERDICTS * sizeof(*dropped));
	if (!device->is_node)
		return 0;
	snprintf(path, sizeof(path), "%s/" SOCKET, device->tempdir.path);
	stats = pv_control_ask(path, json_pack("{s:s}", "command", "stats"), error);
	if (stats == NULL)
		return pv_fail_in(error, -EIO, "%s", device->program);
	for (size_t reason = PV_DROP_FIRST; reason < PV_VERDICTS; reason++)
		dropped[reason] =
			pv_json_number(json_object_get(stats, "dropped"), pv_verdict_name(reason));
	if (own != NULL)
		read_totals(own, stats);
	json_decref(stats);
	return 0;
}

void run_device_freeze(struct run_device *device)
{
	int status;

	if (device->pid > 0 && kill(device->pid, SIGSTOP) == 0 &&
	    waitpid(device->pid, &status, WUNTRACED) > 0 && !WIFSTOPPED(status))
		device->pid = 0;
}

/* SIGKILL is safe, because the device has nothing to save and all its files are in the folder. */
void run_device_remove(struct run_device *device)
{
	if (device->pid > 0 && kill(device->pid, SIGKILL) == 0)
		waitpid(device->pid, NULL, 0);
	device->pid = 0;
	run_tempdir_remove(&device->tempdir);
}
