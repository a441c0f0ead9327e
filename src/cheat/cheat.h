/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Cheating nodes, for tests and simulations. No installed daemon has this code.
 *
 * A pv_cheat stands for all nodes of one path that collude. It holds their keys and knows nothing
 * else but what it has seen on links. It also controls the links: it can hand any packet to any
 * node, as if from that node's previous hop. Its choices follow from its seed. It does no I/O.
 */
#pragma once

#include "core/worker.h"
#include "inband/message.h"

#define PV_CHEAT_BURST 4
#define PV_CHEAT_MAX_LEN 2048

struct pv_cheat;

/* Packets that travel together, such as a group of Symphony. */
struct pv_cheat_burst {
	unsigned int n;
	struct pv_cheat_packet {
		/* The caller's bits for the packets that this one has taken any of its bytes from.
		 */
		uint64_t origins;
		size_t len;
		uint8_t bytes[PV_CHEAT_MAX_LEN];
	} packet[PV_CHEAT_BURST];
};

/* The network around the cheating nodes. */
struct pv_cheat_io {
	/* Sends a control packet from the cheating node @hop. */
	void (*send_control)(void *context, unsigned int hop, uint16_t interface,
			     struct pv_span packet);
	/* Has the source send @burst->n new data packets, and puts them into @burst. */
	void (*originate)(void *context, struct pv_cheat_burst *burst);
	/* Hands @burst to the honest node @hop, and replaces it with what that forwards. */
	void (*visit)(void *context, unsigned int hop, struct pv_cheat_burst *burst);
	/* Lets @ns pass, and returns the time. */
	uint64_t (*wait)(void *context, uint64_t ns);
	void *context;
};

/* What a cheating node does to a message of set-up that it sends. It signs its entries anew. */
enum pv_forgery {
	PV_FORGE_NOTHING,
	PV_FORGE_DROP_MESSAGE,
	PV_FORGE_DROP_ENTRY,
	PV_FORGE_COPY_ENTRY, /* over that of another hop */
	PV_FORGE_SWAP_ENTRIES,
	PV_FORGE_TAKE_BOX, /* its entry gets the sealed grant of another hop */
	/* The next three take from an earlier message, of any step, path, epoch or protocol. */
	PV_FORGE_TAKE_OLD_BOX,
	PV_FORGE_TAKE_OLD_ENTRY, /* in the place of another node's */
	PV_FORGE_TAKE_OLD_BODY,
	PV_FORGE_TAKE_PUBLIC, /* its entry gets the public grant of another hop */
	PV_FORGERIES,
};

struct pv_cheat_plan {
	enum pv_forgery request;
	enum pv_forgery answer;
	bool poses_as_old; /* its routers refuse the latest version of set-up, as release 0.1 does
			    */
};

/* What the cheating nodes try to get delivered. Each has variants, among which the seed chooses. */
enum pv_attack {
	PV_ATTACK_NOTHING,
	PV_ATTACK_ALTER,
	PV_ATTACK_REPLAY,
	PV_ATTACK_SKIP,
	PV_ATTACK_SHORTCUT, /* a router shows its own proof to a later node as that node's */
	PV_ATTACK_REORDER,
	PV_ATTACK_DECOY,   /* an honest router sees another payload */
	PV_ATTACK_ADVANCE, /* the source has the routers mark a packet long before it is sent */
	PV_ATTACKS,
};

/* @network and @path must outlive it. Returns NULL on failure. */
struct pv_cheat *pv_cheat_new(const struct pv_network *network, const struct pv_path *path,
			      const struct pv_cheat_io *io, struct pv_error *error);
void pv_cheat_free(struct pv_cheat *cheat);

void pv_cheat_seed(struct pv_cheat *cheat, uint64_t seed);

/*
 * Makes the source or a router cheat, or with a NULL @worker honest again. @node has the key.
 * Its @worker must be idle during the calls below.
 */
void pv_cheat_corrupt(struct pv_cheat *cheat, unsigned int hop, const struct pv_node *node,
		      struct pv_worker *worker);

void pv_cheat_plan(struct pv_cheat *cheat, struct pv_cheat_plan plan);

/*
 * Shows it a control packet that node @hop, honest or not, sends by @interface. Returns whether
 * that should travel on. If not, send_control gets whatever takes its place.
 */
bool pv_cheat_intercept(struct pv_cheat *cheat, unsigned int hop, uint16_t interface,
			struct pv_span packet);

/*
 * Takes @count new packets from the source, and leads them toward the destination in one attack. If
 * @noisy, it also makes random changes to them on the way.
 */
void pv_cheat_attack(struct pv_cheat *cheat, enum pv_attack attack, unsigned int count, bool noisy);

/*
 * For visit: runs @burst through @worker as if it came by @interface, and replaces it with the
 * packets that end with @verdict.
 */
void pv_cheat_burst_receive(struct pv_cheat_burst *burst, struct pv_worker *worker,
			    uint16_t interface, enum pv_verdict verdict, uint64_t now_ns);

/* For originate: replaces the payloads in @burst with the packets that @worker makes of them. */
void pv_cheat_burst_send(struct pv_cheat_burst *burst, struct pv_worker *worker,
			 const struct pv_session *session, uint64_t now_ns);

/* The payload of a packet, or an empty span if its lengths are impossible. */
struct pv_span pv_cheat_payload(const struct pv_cheat_packet *packet);
