/* SPDX-License-Identifier: BSD-3-Clause */
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "apps/trafficgen/run/scratch.h"

#define NAME "/pathval-XXXXXX"
#define MAX_OPEN_FOLDERS 8

static int remove_one(const char *path, const struct stat *info, int type, struct FTW *place)
{
	(void)info;
	(void)type;
	(void)place;
	remove(path);
	return 0;
}

__attribute__((noreturn)) static void keep(const char *path, int lifeline)
{
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid(); /* out of reach of what is sent to the whole process group */
	while (read(lifeline, &byte, sizeof(byte)) > 0)
		;
	nftw(path, remove_one, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
	_exit(EXIT_SUCCESS);
}

/* The path goes into DPDK's device arguments, which have no way to quote. */
static const char *choose_parent(size_t room)
{
	const char *given = secure_getenv("TMPDIR");

	return given != NULL && given[0] == '/' && strlen(given) <= room &&
			       strpbrk(given, ",=[]\"\\") == NULL
		       ? given
		       : "/tmp";
}

int run_scratch_make(struct run_scratch *scratch, struct pv_error *error)
{
	const char *parent = choose_parent(sizeof(scratch->path) - sizeof(NAME));
	int ends[2] = { -1, -1 };

	snprintf(scratch->path, sizeof(scratch->path), "%s" NAME, parent);
	if (mkdtemp(scratch->path) == NULL)
		return pv_fail(error, EIO, "cannot make a folder in %s: %s; set TMPDIR to another",
			       parent, strerror(errno));
	scratch->keeper = pipe(ends) == 0 ? fork() : -1;
	if (scratch->keeper < 0) {
		pv_error_set(error, "cannot start a process: %s", strerror(errno));
		rmdir(scratch->path);
		close(ends[0]);
		close(ends[1]);
		return -EAGAIN;
	}
	close(ends[scratch->keeper == 0]);
	if (scratch->keeper == 0)
		keep(scratch->path, ends[0]);
	scratch->lifeline = ends[1];
	return 0;
}

void run_scratch_remove(struct run_scratch *scratch)
{
	if (scratch->keeper <= 0)
		return;
	close(scratch->lifeline);
	while (waitpid(scratch->keeper, NULL, 0) < 0 && errno == EINTR)
		;
	scratch->keeper = 0;
}
