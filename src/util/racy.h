/* SPDX-License-Identifier: BSD-3-Clause */
/* Marks the few reads that race with another thread's writes by design. */
#pragma once

/*
 * Runs @statement, whose reads ThreadSanitizer then does not report. Other builds just run it.
 * Each use says why a value that is being overwritten does no harm.
 */
#ifdef __SANITIZE_THREAD__
void AnnotateIgnoreReadsBegin(const char *file, int line);
void AnnotateIgnoreReadsEnd(const char *file, int line);

#define PV_RACY_READ(statement)                               \
	do {                                                  \
		AnnotateIgnoreReadsBegin(__FILE__, __LINE__); \
		statement;                                    \
		AnnotateIgnoreReadsEnd(__FILE__, __LINE__);   \
	} while (0)
#else
#define PV_RACY_READ(statement) statement
#endif
