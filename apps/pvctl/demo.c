/* SPDX-License-Identifier: BSD-3-Clause */
/* pvctl demo: gets the traffic, runs each protocol under each fault, and prints the table. */
#include <inttypes.h>
#include <stdlib.h>

#include "apps/common/cli.h"
#include "apps/common/report.h"
#include "apps/common/sample.h"
#include "apps/pvctl/commands.h"
#include "apps/pvctl/demo_path.h"
#include "dataplane/eal/eal.h"
#include "dataplane/net/underlay.h"
#include "dataplane/port/capture_port.h"
#include "protocols/list.h"

#define SAMPLE_FRAMES 1000
#define MAX_FRAMES 10000
#define POOL_FRAMES 512
#define NAME_WIDTH 13
#define CELL_SIZE 64

static const char help[] =
	"Usage: pvctl demo [--protocol P] [CAPTURE]\n"
	"Runs a source, three routers and a destination in this process, on DPDK ring ports.\n"
	"For each protocol it sends traffic, then makes each fault, and shows which node caught\n"
	"what. It needs no root, hugepages or NIC. The Atomos protocols get only 64 packets.\n\n"
	"  --protocol P  only this one, and with its own counters\n"
	"  CAPTURE       send the first 10000 packets of a pcap or pcapng file\n\n"
	"Examples:\n"
	"  pvctl demo\n"
	"  pvctl demo --protocol epic-l4 my.pcapng\n";

/* Appends a zeroed frame of @len bytes to @traffic. Returns its bytes, or NULL without memory. */
static uint8_t *add_frame(struct demo_traffic *traffic, size_t len)
{
	uint8_t *bytes = calloc(1, PV_MAX(len, 1));

	if (bytes != NULL)
		traffic->frames[traffic->count++] = (struct pv_span){ bytes, len };
	return bytes;
}

/*
 * Generates frames of many sizes, alternately IPv4 and IPv6. Appends them to @traffic, and returns
 * 0 or -ENOMEM.
 */
static int make_traffic(struct demo_traffic *traffic, struct pv_error *error)
{
	for (size_t i = 0; i < SAMPLE_FRAMES; i++) {
		size_t len = 64 + i * 211 % (RTE_ETHER_MTU - 63);
		uint8_t *frame = add_frame(traffic, RTE_ETHER_HDR_LEN + len);
		bool ipv6 = i % 2;

		if (frame == NULL)
			return pv_fail_memory(error);
		pv_put16((pv_be16 *)(frame + offsetof(struct rte_ether_hdr, ether_type)),
			 ipv6 ? RTE_ETHER_TYPE_IPV6 : RTE_ETHER_TYPE_IPV4);
		pv_random(frame + RTE_ETHER_HDR_LEN, len);
		pv_sample_headers(frame + RTE_ETHER_HDR_LEN, len, ipv6, 0, (uint16_t)(1024 + i));
	}
	return 0;
}

/*
 * Appends copies of the first MAX_FRAMES frames of the capture @file to @traffic. It logs any
 * warning about the file. Returns 0 or a negative errno.
 */
static int read_traffic(struct demo_traffic *traffic, const char *file, struct rte_mempool *pool,
			struct pv_error *error)
{
	struct pv_capture_reader reader;
	struct rte_mbuf *frame;
	int ret = pv_capture_reader_open(&reader, file, error);

	reader.pool = pool;
	while (ret == 0 && traffic->count < MAX_FRAMES &&
	       reader.port.receive(&reader.port, &frame, 1) == 1) {
		uint8_t *copy = add_frame(traffic, frame->data_len);

		if (copy == NULL)
			ret = pv_fail_memory(error);
		else
			memcpy(copy, rte_pktmbuf_mtod(frame, void *), frame->data_len);
		rte_pktmbuf_free(frame);
	}
	if (ret == 0)
		ret = pv_capture_file_result(reader.file, error);
	if (ret > 0)
		pv_cli_log("warning: %s", error->message);
	pv_capture_file_close(reader.file);
	return PV_MIN(ret, 0);
}

/* A cell of the table has two lines. */
struct cell {
	char line[2][CELL_SIZE];
};

/* Writes into @cell how many sent packets arrived intact, and any confirmations or finding. */
static void describe_delivery(const struct demo_result *result, struct cell *cell)
{
	snprintf(cell->line[0], CELL_SIZE, "%" PRIu64 " of %" PRIu64, result->intact,
		 result->node[0].verdict[PV_FORWARD]);
	if (result->confirms)
		snprintf(cell->line[1], CELL_SIZE, "%" PRIu64 " confirmed", result->confirmed);
	else if (result->totals[DEMO_HOPS].protocol->session.concludes)
		snprintf(cell->line[1], CELL_SIZE, "%s",
			 pv_conclusion_names[result->finding[DEMO_HOPS].conclusion]);
}

/*
 * Writes into @cell the node that dropped the most packets, and its reason. It writes "an audit" if
 * that found at least as many strays. If there are neither, it writes the node that has found the
 * traffic off its path and the suspect, or else "not caught".
 */
static void describe_fault(const struct demo_result *result, struct cell *cell)
{
	const struct pv_lab lab = { .hops = DEMO_HOPS };
	char name[PV_NAME_SIZE];
	uint64_t most = result->strays;

	snprintf(cell->line[0], CELL_SIZE, "%s", most != 0 ? "an audit" : "not caught");
	for (unsigned int hop = 0; most == 0 && hop <= DEMO_HOPS; hop++) {
		const struct pv_path_finding *finding = &result->finding[hop];

		if (finding->conclusion != PV_OFF_PATH)
			continue;
		snprintf(cell->line[0], CELL_SIZE, "%.8s", pv_lab_name(name, &lab, hop));
		snprintf(cell->line[1], CELL_SIZE, "off_path%s%.5s",
			 finding->suspect != 0 ? ": " : "",
			 finding->suspect != 0 ? pv_lab_name(name, &lab, finding->suspect) : "");
	}
	for (unsigned int hop = 1; hop <= DEMO_HOPS; hop++) {
		for (size_t reason = PV_DROP_FIRST; reason < PV_VERDICTS; reason++) {
			if (result->node[hop].verdict[reason] <= most)
				continue;
			most = result->node[hop].verdict[reason];
			snprintf(cell->line[0], CELL_SIZE, "%.8s%s", pv_lab_name(name, &lab, hop),
				 result->mismatched != 0 ? " and src" : "");
			snprintf(cell->line[1], CELL_SIZE, "%s", pv_verdict_name(reason));
		}
	}
}

/* Prints one row of the table, in up to two lines, with @name in the first column. */
static void print_row(const char *name, const struct cell cells[DEMO_FAULTS])
{
	for (size_t line = 0; line < PV_COUNT(cells->line); line++) {
		size_t used = DEMO_FAULTS;

		while (used > 0 && cells[used - 1].line[line][0] == '\0')
			used--;
		for (size_t i = 0; i < used; i++)
			printf("%-*s%-*s%s", i == 0 ? NAME_WIDTH : 0,
			       i == 0 && line == 0 ? name : "", i + 1 < used ? 16 : 0,
			       cells[i].line[line], i + 1 < used ? "" : "\n");
	}
}

/* Prints how many packets are offered and which the source drops, and the column titles. */
static void print_heading(const struct demo_result *result)
{
	const struct pv_counters *source = &result->node[0];
	static const struct cell titles[DEMO_FAULTS] = {
		{ { "delivered", "unchanged" } },     { { "payload altered", "after r1" } },
		{ { "hop skipped", "(r2)" } },	      { { "hops swapped", "(r2 and r3)" } },
		{ { "source forged", "before r1" } }, { { "replayed", "after r1" } },
	};

	printf("%zu packets over src > r1 > r2 > r3 > dst, and the node that catches each fault:\n",
	       result->offered);
	for (size_t reason = PV_DROP_FIRST; reason < PV_VERDICTS; reason++)
		if (source->verdict[reason] != 0)
			printf("(src leaves out %" PRIu64 " as %s)\n", source->verdict[reason],
			       pv_verdict_name(reason));
	putchar('\n');
	print_row("protocol", titles);
	putchar('\n');
}

/* Prints the protocol's own counters at each node that has any. */
static int print_counters(const struct demo_result *result, struct pv_error *error)
{
	const struct pv_lab lab = { .hops = DEMO_HOPS };
	char name[PV_NAME_SIZE], lead[2 * CELL_SIZE];

	for (unsigned int hop = 0; hop <= DEMO_HOPS; hop++) {
		json_t *counters = pv_protocol_totals_counters(&result->totals[hop]);

		if (counters == NULL)
			return pv_fail_memory(error);
		snprintf(lead, sizeof(lead), "%*swithout a fault, %s counts ", NAME_WIDTH, "",
			 pv_lab_name(name, &lab, hop));
		pv_report_counters(stdout, lead, counters);
		json_decref(counters);
	}
	return 0;
}

/*
 * Runs @protocol without a fault and then under each one, and prints its row of the table. With
 * @first it prints the heading too, and if the row is @alone, the protocol's counters. It fails if
 * the run without a fault does not deliver every packet intact.
 */
static int run_protocol(struct demo_path *path, const struct pv_protocol *protocol,
			const struct demo_traffic *traffic, bool first, bool alone,
			struct pv_error *error)
{
	struct cell cells[DEMO_FAULTS] = { 0 };
	struct demo_result result, faulty;

	if (demo_path_set_up(path, protocol, error) < 0 ||
	    demo_path_run(path, DEMO_NO_FAULT, traffic, &result, error) < 0)
		return -EIO;
	if (result.node[0].verdict[PV_FORWARD] == 0)
		return pv_fail(error, EINVAL,
			       "the capture holds no IP packet that fits; take another");
	if (result.intact != result.node[0].verdict[PV_FORWARD])
		return pv_fail(error, EIO,
			       "%s delivered only %" PRIu64 " of %" PRIu64 " packets unchanged",
			       protocol->name, result.intact, result.node[0].verdict[PV_FORWARD]);
	if (first)
		print_heading(&result);
	describe_delivery(&result, &cells[DEMO_NO_FAULT]);
	for (size_t fault = DEMO_NO_FAULT + 1; fault < DEMO_FAULTS; fault++) {
		if (demo_path_run(path, fault, traffic, &faulty, error) < 0)
			return -EIO;
		describe_fault(&faulty, &cells[fault]);
	}
	print_row(protocol->name, cells);
	if (protocol->forgeable != NULL)
		printf("%*s(%s)\n", NAME_WIDTH, "", protocol->forgeable);
	return alone ? print_counters(&result, error) : 0;
}

/*
 * Prints the whole table, for the protocol @only or for all if that is NULL. The traffic comes from
 * @capture, or is generated if that is NULL. Returns 0 or a negative errno.
 */
static int run_demo(const struct pv_protocol *only, const char *capture, struct pv_error *error)
{
	static struct pv_span frames[MAX_FRAMES];
	struct rte_mempool *pool = pv_pool_new(POOL_FRAMES, PV_LAB_MTU + RTE_ETHER_HDR_LEN, error);
	struct demo_path *path = pool != NULL ? demo_path_new(pool, error) : NULL;
	struct demo_traffic traffic = { .frames = frames };
	int ret = -ENOMEM;

	if (path != NULL)
		ret = capture != NULL ? read_traffic(&traffic, capture, pool, error)
				      : make_traffic(&traffic, error);
	for (unsigned int i = 0; ret == 0 && pv_protocol_at(i) != NULL; i++)
		if (only == NULL || only == pv_protocol_at(i))
			ret = run_protocol(path, pv_protocol_at(i), &traffic, i == 0 || only,
					   only != NULL, error);
	for (size_t i = 0; i < traffic.count; i++)
		free((void *)frames[i].data);
	demo_path_free(path);
	rte_mempool_free(pool);
	return ret;
}

/* Runs pvctl demo in a private EAL, which it starts and stops. Returns the exit status. */
int pvctl_demo(int argc, char **argv)
{
	static const struct option options[] = { { "protocol", required_argument, NULL, 'P' },
						 PV_CLI_END };
	const struct pv_protocol *only = NULL;
	const char *capture = NULL;
	struct pv_error error;
	int ret;

	while (pv_cli_next(argc, argv, options, help) != -1) {
		only = pv_protocol_find(optarg, &error);
		if (only == NULL)
			pv_cli_misuse("--protocol: %s", error.message);
	}
	if (optind < argc)
		capture = argv[optind++];
	pv_cli_no_operands(argc, argv);

	ret = pv_eal_start_private(0, NULL, 0, &error);
	if (ret == 0)
		ret = run_demo(only, capture, &error);
	pv_eal_stop();
	return pv_cli_status(ret, &error);
}
