/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Implements the helpers of all fuzz targets, and picks the target to run:
 *
 * pv-fuzz --target=NAME [--seeds=FOLDER] [LIBFUZZER-ARGUMENT]...
 */
#include <fcntl.h>
#include <limits.h>
#include <sodium.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"
#include "tests/unit/support/rig.h"
#include "util/file.h"
#include "util/memory.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

static const struct {
	const char *name;
	const struct fuzz_target *target;
} targets[] = {
	{ "epic", &fuzz_packets },
	{ "opt", &fuzz_packets },
	{ "icing", &fuzz_packets },
	{ "symphony", &fuzz_packets },
	{ "atomos", &fuzz_packets },
	{ "frames", &fuzz_frames },
	{ "control", &fuzz_control },
	{ "stored", &fuzz_stored },
	{ "configuration", &fuzz_configuration },
	{ "captures", &fuzz_captures },
};

struct pv_error fuzz_error;

static const struct fuzz_target *target;
static const char *target_name, *seed_folder;
static char folder[] = "/tmp/pathval-fuzz-XXXXXX";

void fuzz_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: this does not hold: %s\nthe last error was: %s\n", file, line,
		condition, fuzz_error.message);
	abort();
}

void fuzz_check_error(void)
{
	require(fuzz_error.message[0] != '\0');
	for (const char *at = fuzz_error.message; *at != '\0'; at++)
		require((uint8_t)*at >= ' ' && *at != 0x7f);
}

/*
 * The linker puts these in the place of the library's, whose mappings AddressSanitizer does not
 * guard. Its calloc() maps a large block afresh, and touches no page.
 */
void *fuzz_region_new(size_t len) __asm__("__wrap_pv_region_new");
void *fuzz_region_reserve(size_t len, bool on_demand) __asm__("__wrap_pv_region_reserve");
void fuzz_region_free(void *region, size_t len) __asm__("__wrap_pv_region_free");

void *fuzz_region_new(size_t len)
{
	return len > 256U << 10 ? calloc(1, len) : pv_secret_new(len);
}

void *fuzz_region_reserve(size_t len, bool on_demand)
{
	(void)on_demand;
	return fuzz_region_new(len);
}

void fuzz_region_free(void *region, size_t len)
{
	(void)len;
	free(region);
}

void fuzz_seed(const void *bytes, size_t len)
{
	static unsigned int count;
	char file[PATH_MAX];

	snprintf(file, sizeof(file), "%s/seed-%03u", seed_folder, count++);
	fuzz_write(file, (struct pv_span){ bytes, len });
}

void fuzz_seed_files(struct pv_span prefix, const char *const *files, size_t count)
{
	size_t len, seed_len;
	char *text, *seed;
	FILE *out = open_memstream(&seed, &seed_len);

	require(out != NULL);
	fwrite(prefix.data, 1, prefix.len, out);
	for (size_t i = 0; i < count; i++) {
		require(pv_file_read(files[i], 0, &text, &len, &fuzz_error) == 0);
		fwrite(text, 1, len + (i + 1 < count), out);
		pv_secret_free(text);
	}
	require(fclose(out) == 0);
	fuzz_seed(seed, seed_len);
	free(seed);
}

static void remove_folder(void)
{
	rig_remove_folder(folder);
}

const char *fuzz_file(const char *name)
{
	static char file[PATH_MAX];

	if (file[0] == '\0')
		require(mkdtemp(folder) != NULL && atexit(remove_folder) == 0);
	snprintf(file, sizeof(file), "%s/%s", folder, name);
	return file;
}

/* Some file systems write a file out at once if it has been emptied first. */
void fuzz_write(const char *file, struct pv_span contents)
{
	const int fd = open(file, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	require(fd >= 0 && write(fd, contents.data, contents.len) == (ssize_t)contents.len &&
		ftruncate(fd, (off_t)contents.len) == 0 && close(fd) == 0);
}

uint8_t *fuzz_copy(struct pv_span bytes, size_t headroom, size_t tailroom)
{
	uint8_t *buffer = malloc(PV_MAX(headroom + bytes.len + tailroom, 1));

	require(buffer != NULL);
	memcpy(buffer + headroom, bytes.data, bytes.len);
	return buffer;
}

struct pv_span take_bytes(struct pv_span *input, size_t len)
{
	const struct pv_span taken = { input->data, PV_MIN(len, input->len) };

	input->data += taken.len;
	input->len -= taken.len;
	return taken;
}

uint8_t take8(struct pv_span *input)
{
	return input->len != 0 ? *take_bytes(input, 1).data : 0;
}

uint16_t take16(struct pv_span *input)
{
	const uint8_t high = take8(input);

	return (uint16_t)(high << 8 | take8(input));
}

int64_t take_step_ns(struct pv_span *input)
{
	const uint8_t choice = take8(input);
	const int64_t step_ns = INT64_C(1000) << (choice % 32 < 28 ? choice % 32 : choice % 32 + 7);

	return choice >= 224 ? -step_ns : step_ns;
}

size_t take_edit(struct pv_span *input, uint8_t *bytes, size_t len, size_t size)
{
	const enum fuzz_edit edit = take8(input) % EDITS;
	size_t at = take16(input) % (len + 1), count = take8(input) % 64 + 1U;
	struct pv_span given;

	if (edit == EDIT_CUT)
		return at;
	if (edit == EDIT_REMOVE) {
		count = PV_MIN(count, len - at);
		memmove(bytes + at, bytes + at + count, len - at - count);
		return len - count;
	}
	if (edit == EDIT_INSERT) {
		count = PV_MIN(count, size - len);
		memmove(bytes + at + count, bytes + at, len - at);
		memset(bytes + at, 0, count);
		len += count;
	} else if (edit == EDIT_FLIP_FROM_END) {
		at = len - at;
	}
	given = take_bytes(input, count);
	for (size_t i = 0; i < given.len && at + i < len; i++)
		bytes[at + i] ^= given.data[i];
	return len;
}

/* libFuzzer leaves alone the arguments that begin with two dashes. */
static const char *argument(char **argv, const char *prefix)
{
	for (; *argv != NULL; argv++)
		if (strncmp(*argv, prefix, strlen(prefix)) == 0)
			return *argv + strlen(prefix);
	return NULL;
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc;
	rig_seed_keys(0);
	require(sodium_init() >= 0);
	target_name = argument(*argv, "--target=");
	for (size_t i = 0; target_name != NULL && i < PV_COUNT(targets); i++)
		if (strcmp(targets[i].name, target_name) == 0)
			target = targets[i].target;
	if (target == NULL) {
		fputs("give --target=NAME; scripts/fuzz --help lists the names\n", stderr);
		exit(2);
	}
	seed_folder = argument(*argv, "--seeds=");
	if (seed_folder != NULL)
		target->seed(target_name);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	rig_seed_keys(0);
	fuzz_error.message[0] = '\0';
	target->run(target_name, (struct pv_span){ data, len });
	return 0;
}
