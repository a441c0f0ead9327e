/* SPDX-License-Identifier: BSD-3-Clause */
/* Creates the temporary folder of a run, and the process that removes it. */
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "apps/trafficgen/run/tempdir.h"

#define NAME "/pathval-XXXXXX"
#define MAX_OPEN_FOLDERS 8

/* Removes one file or empty folder for nftw(). The walk goes on even if that fails. */
static int remove_one(const char *path, const struct stat *info, int type, struct FTW *place)
{
	(void)info;
	(void)type;
	(void)place;
	remove(path);
	return 0;
}

/* Waits until every writer has closed the pipe @lifeline, removes @path, and exits. */
__attribute__((noreturn)) static void run_cleaner(const char *path, int lifeline)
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

/*
 * Returns $TMPDIR if it fits @room and has no special characters, and else /tmp. The path goes into
 * DPDK's device arguments, which have no quoting.
 */
static const char *choose_parent(size_t room)
{
	const char *given = secure_getenv("TMPDIR");

	return given != NULL && given[0] == '/' && strlen(given) <= room &&
			       strpbrk(given, ",=[]\"\\") == NULL
		       ? given
		       : "/tmp";
}

int run_tempdir_make(struct run_tempdir *tempdir, struct pv_error *error)
{
	const char *parent = choose_parent(sizeof(tempdir->path) - sizeof(NAME));
	int ends[2] = { -1, -1 };

	snprintf(tempdir->path, sizeof(tempdir->path), "%s" NAME, parent);
	if (mkdtemp(tempdir->path) == NULL)
		return pv_fail(error, EIO, "cannot make a folder in %s: %s; set TMPDIR to another",
			       parent, strerror(errno));
	tempdir->cleaner = pipe(ends) == 0 ? fork() : -1;
	if (tempdir->cleaner < 0) {
		pv_error_set(error, "cannot start a process: %s", strerror(errno));
		rmdir(tempdir->path);
		close(ends[0]);
		close(ends[1]);
		return -EAGAIN;
	}
	close(ends[tempdir->cleaner == 0]);
	if (tempdir->cleaner == 0)
		run_cleaner(tempdir->path, ends[0]);
	tempdir->lifeline = ends[1];
	return 0;
}

void run_tempdir_remove(struct run_tempdir *tempdir)
{
	if (tempdir->cleaner <= 0)
		return;
	close(tempdir->lifeline);
	while (waitpid(tempdir->cleaner, NULL, 0) < 0 && errno == EINTR)
		;
	tempdir->cleaner = 0;
}
