/* SPDX-License-Identifier: BSD-3-Clause */
/* Stalls a worker by protecting shared memory and handling the fault that its access causes. */
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/unit/support/stall.h"

static struct stall *watching;

static volatile struct {
	const struct stall *stall;
	unsigned int left;
	bool reached;
	char *page; /* the one that is open */
} now;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
void *__real_pv_region_reserve(size_t len, bool on_demand);
void *__wrap_pv_region_reserve(size_t len, bool on_demand);

void *__wrap_pv_region_reserve(size_t len, bool on_demand)
{
	void *region = __real_pv_region_reserve(len, on_demand);

	if (watching != NULL) {
		watching->region = region;
		watching->len = len;
	}
	watching = NULL;
	return region;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void stall_watch_next_region(struct stall *stall)
{
	watching = stall;
}

static void protect(void *start, size_t len, int access)
{
	if (mprotect(start, len, access) != 0)
		abort();
}

static void on_fault(int number, siginfo_t *info, void *registers)
{
	const struct stall *stall = now.stall;
	const size_t page_len = (size_t)sysconf(_SC_PAGESIZE);
	const size_t at = (size_t)((char *)info->si_addr - (char *)stall->region);
	char *page = (char *)info->si_addr - at % page_len;

	(void)number;
	(void)registers;
	if (at >= stall->len)
		abort();
	if (now.left-- == 0) {
		protect(stall->region, stall->len, PROT_READ | PROT_WRITE);
		now.reached = true;
		stall->meanwhile(stall->context);
		return;
	}
	/* An access that straddles two pages needs both. */
	if (page != now.page && (at % page_len != 0 || page != now.page + page_len))
		protect(stall->region, stall->len, PROT_NONE);
	protect(page, page_len, page == now.page ? PROT_READ | PROT_WRITE : PROT_READ);
	now.page = page;
}

bool stall_at(const struct stall *stall, unsigned int point)
{
	const struct sigaction action = { .sa_sigaction = on_fault, .sa_flags = SA_SIGINFO };
	struct sigaction former;

	now.stall = stall;
	now.left = point;
	now.reached = false;
	now.page = (char *)stall->region + stall->len;
	sigaction(SIGSEGV, &action, &former);
	protect(stall->region, stall->len, PROT_NONE);
	stall->stalled(stall->context);
	protect(stall->region, stall->len, PROT_READ | PROT_WRITE);
	sigaction(SIGSEGV, &former, NULL);
	return now.reached;
}
