/* SPDX-License-Identifier: BSD-3-Clause */
/* The file of an audit log: its layout, and how it is checked, created and given its space. */
#pragma once

#include <sys/stat.h>

#include "util/bytes.h"
#include "util/error.h"

#define PV_AUDIT_RECORD_LEN 96

struct pv_audit_heading {
	char magic[16];
	pv_be64 version;
	pv_be64 capacity;
	uint64_t last; /* big-endian */
	uint8_t zeros[24];
};

_Static_assert(sizeof(struct pv_audit_heading) == 64, "file format");

enum pv_audit_access {
	PV_AUDIT_READ,
	PV_AUDIT_WRITE,	 /* creates the log if the file is missing or empty */
	PV_AUDIT_RESUME, /* as writing, but the capacity must match, and a cut file is extended */
};

struct pv_audit_file {
	int fd;
	uint64_t capacity; /* in records */
	bool made;	   /* there was no such file before */
	struct stat info;  /* from before it was given its space */
};

static inline size_t pv_audit_file_len(uint64_t capacity)
{
	return sizeof(struct pv_audit_heading) + capacity * PV_AUDIT_RECORD_LEN;
}

/*
 * Opens the log @name, which has @capacity records if it is new. Returns 0, after which the caller
 * closes file->fd, or a negative errno. A failure leaves no half-made log.
 */
PV_MUST_CHECK int pv_audit_file_open(struct pv_audit_file *file, const char *name,
				     enum pv_audit_access access, uint64_t capacity,
				     struct pv_error *error);

/* Returns whether @file still has its whole length and its heading. */
bool pv_audit_file_is_whole(const struct pv_audit_file *file);

/* Fails as opening @name for writing would, but changes nothing. */
PV_MUST_CHECK int pv_audit_file_check(const char *name, uint64_t capacity, struct pv_error *error);
