/* SPDX-License-Identifier: BSD-3-Clause */
/* Watches the audit log's file on a thread of its own, so that a slow disk delays nothing else. */
#include <sched.h>
#include <signal.h>

#include "apps/common/audit_rotation.h"
#include "apps/common/cli.h"
#include "core/audit_log.h"
#include "util/rate_limit.h"
#include "util/thread.h"

#define SLEEP_NS (100 * PV_NS_PER_MS)

static struct pv_thread thread;

/*
 * Logs @message at a limited rate, since a failing disk can detach the log again after each repair.
 */
static void report(const char *message)
{
	static const struct pv_rate rate = { 10 * PV_NS_PER_S, 200 * PV_NS_PER_S };
	static struct pv_rate_limit limit; /* pv_audit_logs_reopen() makes one call at a time */

	if (pv_rate_limit_take(&limit, rate, pv_clock_ns(CLOCK_MONOTONIC)))
		pv_cli_log("warning: %s", message);
}

void pv_audit_rotation_check(void)
{
	pv_audit_logs_reopen(report);
}

static void check_until_stopped(void *context)
{
	while (pv_thread_is_wanted(context)) {
		pv_audit_rotation_check();
		pv_sleep_ns(SLEEP_NS);
	}
}

int pv_audit_rotation_start(const struct pv_config *config, struct pv_error *error)
{
	const struct pv_cores *cores = &config->process.cores;
	sigset_t all, signals;
	cpu_set_t spare;
	int ret;

	if (config->audit_file == NULL || pv_thread_is_wanted(&thread))
		return 0;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &signals);
	ret = pv_thread_start(&thread, "pv-audit-log", check_until_stopped, &thread, error);
	pthread_sigmask(SIG_SETMASK, &signals, NULL);
	sched_getaffinity(0, sizeof(spare), &spare);
	for (unsigned int i = 0; i < cores->count; i++)
		CPU_CLR(cores->cpu[i], &spare);
	if (ret == 0 && CPU_COUNT(&spare) != 0)
		pthread_setaffinity_np(thread.id, sizeof(spare), &spare);
	return ret;
}

void pv_audit_rotation_stop(void)
{
	pv_thread_stop(&thread);
}
