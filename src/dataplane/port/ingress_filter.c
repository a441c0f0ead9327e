/* SPDX-License-Identifier: BSD-3-Clause */
/* Assembles the program of an ingress filter, and attaches it to the tcx hook of an interface. */
#include <errno.h>
#include <linux/bpf.h>
#include <linux/if_packet.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "dataplane/net/inet.h"
#include "dataplane/port/ingress_filter.h"

/* BPF_TCX_INGRESS and TCX_NEXT, which the headers of Linux have only from 6.6 on. */
#define ATTACH_AT_INGRESS 46
#define RUN_NEXT_PROGRAM (-1)

#define IP_AT sizeof(struct pv_ether)
#define MAX_TESTS 7U /* of one endpoint */
#define TEST_LEN 2U  /* in instructions, like the next two */
#define MARK_LEN 3U
#define ENDS_LEN 3U /* the program's first one and its last two */

struct program {
	struct bpf_insn
		code[PV_INGRESS_FILTER_ENDPOINTS * (MAX_TESTS * TEST_LEN + MARK_LEN) + ENDS_LEN];
	unsigned int len;
};

/* The field of @size, such as BPF_H, at offset @at of a frame must have @value. */
struct test {
	uint8_t size;
	size_t at;
	uint32_t value;
};

static void emit(struct program *program, uint8_t code, uint8_t to, uint8_t from, size_t jump,
		 int32_t value)
{
	program->code[program->len++] = (struct bpf_insn){ code, to, from, (int16_t)jump, value };
}

/* Lists the tests for an unfragmented datagram to @endpoint, and returns their number. */
static size_t list_tests(const struct pv_endpoint *endpoint, struct test tests[MAX_TESTS])
{
	const size_t len = endpoint->address.len;
	const size_t udp_at =
		IP_AT + (len == PV_IPV6_LEN ? sizeof(struct pv_ipv6) : sizeof(struct pv_ipv4));
	struct test *test = tests;

	*test++ = (struct test){ BPF_H, offsetof(struct pv_ether, type), pv_ether_type_for(len) };
	if (len == PV_IPV6_LEN) {
		*test++ = (struct test){ BPF_B, IP_AT + offsetof(struct pv_ipv6, protocol),
					 IPPROTO_UDP };
	} else {
		*test++ = (struct test){ BPF_B, IP_AT, RTE_IPV4_VHL_DEF };
		*test++ = (struct test){ BPF_H, IP_AT + offsetof(struct pv_ipv4, fragment),
					 RTE_IPV4_HDR_DF_FLAG };
		*test++ = (struct test){ BPF_B, IP_AT + offsetof(struct pv_ipv4, protocol),
					 IPPROTO_UDP };
	}
	/* In both versions of IP, the destination is the header's last field. */
	for (size_t at = 0; at < len; at += sizeof(pv_be32))
		*test++ = (struct test){ BPF_W, udp_at - len + at,
					 pv_get32((const pv_be32 *)&endpoint->address.bytes[at]) };
	*test++ = (struct test){ BPF_H, udp_at + offsetof(struct pv_udp, destination),
				 endpoint->port };
	return (size_t)(test - tests);
}

/*
 * For each endpoint, the program has its tests and then the call that marks the frame. A test that
 * fails jumps past that call. Linux ends the program at a load past the frame's end.
 */
static void assemble(struct program *program, const struct pv_ingress_filter *filter)
{
	program->len = 0;
	emit(program, BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_6, BPF_REG_1, 0, 0);
	for (unsigned int i = 0; i < filter->n_endpoints; i++) {
		struct test tests[MAX_TESTS];
		const size_t n = list_tests(&filter->endpoints[i], tests);

		for (size_t t = 0; t < n; t++) {
			emit(program, BPF_LD | BPF_ABS | tests[t].size, 0, 0, 0,
			     (int32_t)tests[t].at);
			emit(program, BPF_JMP32 | BPF_JNE | BPF_K, BPF_REG_0, 0,
			     (n - 1 - t) * TEST_LEN + MARK_LEN, (int32_t)tests[t].value);
		}
		emit(program, BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_6, 0, 0);
		emit(program, BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_2, 0, 0, PACKET_OTHERHOST);
		emit(program, BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_skb_change_type);
	}
	emit(program, BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, RUN_NEXT_PROGRAM);
	emit(program, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

/* Returns the descriptor of the new attachment, or a negative errno. */
static int attach(const struct pv_ingress_filter *filter)
{
	struct program program;
	union bpf_attr request;
	int loaded, fd;

	assemble(&program, filter);
	memset(&request, 0, sizeof(request));
	request.prog_type = BPF_PROG_TYPE_SCHED_CLS;
	request.insns = (uintptr_t)program.code;
	request.insn_cnt = program.len;
	request.license = (uintptr_t)"BSD";
	strcpy(request.prog_name, "pathval");
	loaded = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));
	if (loaded < 0)
		return -errno;
	memset(&request, 0, sizeof(request));
	request.link_create.prog_fd = (uint32_t)loaded;
	request.link_create.target_ifindex = filter->if_index;
	request.link_create.attach_type = ATTACH_AT_INGRESS;
	fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
	if (fd < 0)
		fd = -errno;
	close(loaded);
	return fd;
}

/* Adds the own end of a link to @filter, unless that has it already or is full. */
static void add_endpoint(struct pv_ingress_filter *filter, const struct pv_link_form *form)
{
	const struct pv_endpoint own = { .address = form->address, .port = form->udp_port };

	for (unsigned int i = 0; i < filter->n_endpoints; i++)
		if (pv_endpoint_is_at(&filter->endpoints[i], &own))
			return;
	if (filter->n_endpoints < PV_INGRESS_FILTER_ENDPOINTS)
		filter->endpoints[filter->n_endpoints++] = own;
}

void pv_ingress_filter_update(struct pv_ingress_filter *filter, unsigned int if_index,
			      const struct pv_port_config *config, int port)
{
	struct pv_ingress_filter next = { .if_index = if_index };

	for (const struct pv_link_config *link = config->links;
	     link < config->links + config->n_links; link++)
		if (link->next_hop.port == port && link->form.encapsulation == PV_IN_UDP)
			add_endpoint(&next, &link->form);
	if (filter->attached && filter->if_index == if_index &&
	    memcmp(filter->endpoints, next.endpoints, sizeof(next.endpoints)) == 0)
		return;
	pv_ingress_filter_detach(filter);
	if (next.n_endpoints != 0 && if_index != 0) {
		next.fd = attach(&next);
		next.attached = next.fd >= 0;
	}
	*filter = next;
}

void pv_ingress_filter_detach(struct pv_ingress_filter *filter)
{
	if (filter->attached)
		close(filter->fd);
	filter->attached = false;
}
