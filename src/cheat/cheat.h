/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Cheating nodes, for tests and simulations. No program that sends packets has this code.
 *
 * A pv_cheat stands for all the colluding nodes of one path. It holds their keys, and otherwise
 * knows only what it has seen on links. It also controls the links: it can hand any packet to any
 * node, as if from that node's previous hop. Its random choices follow from its seed. It does no
 * I/O.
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
		/* The caller's bit for each packet from which this one has taken any bytes. */
		uint64_t origins;
		size_t len;
		uint8_t bytes[PV_CHEAT_MAX_LEN];
	} packet[PV_CHEAT_BURST];
};

/* The callbacks through which the cheating nodes reach the network around them. */
struct pv_cheat_io {
	/* Sends a control packet from the cheating node @hop. */
	void (*send_control)(void *context, unsigned int hop, uint16_t interface,
			     struct pv_span packet);
	/* Has the source send @burst->n new data packets, and puts them into @burst. */
	void (*originate)(void *context, struct pv_cheat_burst *burst);
	/* Hands @burst to the honest node @hop, and replaces it with what the node forwards. */
	void (*visit)(void *context, unsigned int hop, struct pv_cheat_burst *burst);
	/* Lets @ns nanoseconds pass, and returns the new time. */
	uint64_t (*wait)(void *context, uint64_t ns);
	void *context;
};

/* How a cheating node forges a set-up message that it sends. It signs its own entries anew. */
enum pv_forgery {
	PV_FORGE_NOTHING,
	PV_FORGE_DROP_MESSAGE,
	PV_FORGE_DROP_ENTRY,
	PV_FORGE_COPY_ENTRY, /* another hop's entry replaces its own */
	PV_FORGE_SWAP_ENTRIES,
	PV_FORGE_TAKE_BOX, /* its entry gets the sealed grant of another hop */
	/* TAKE_OLD copies from an earlier message, of any step, path, epoch or protocol. */
	PV_FORGE_TAKE_OLD_BOX,
	PV_FORGE_TAKE_OLD_ENTRY, /* an old entry replaces another node's */
	PV_FORGE_TAKE_OLD_BODY,
	PV_FORGE_TAKE_PUBLIC, /* its entry gets the public grant of another hop */
	PV_FORGERIES,
};

/* What the cheating nodes do to the requests and the answers of set-up. */
struct pv_cheat_plan {
	enum pv_forgery request;
	enum pv_forgery answer;
	bool poses_as_old; /* the routers refuse later set-up versions, as release 0.1 does */
};

/* What the cheating nodes try to get delivered. Each has variants, among which the seed chooses. */
enum pv_attack {
	PV_ATTACK_NOTHING,
	PV_ATTACK_ALTER,    /* a payload is changed on the way */
	PV_ATTACK_REPLAY,   /* a packet arrives a second time */
	PV_ATTACK_SKIP,	    /* an honest router is left out */
	PV_ATTACK_SHORTCUT, /* a router shows its own proof to a later node as that node's */
	PV_ATTACK_REORDER,  /* an honest router is visited out of order */
	PV_ATTACK_DECOY,    /* an honest router sees another payload */
	PV_ATTACK_ADVANCE,  /* the source has the routers mark a packet long before it is sent */
	PV_ATTACKS,
};

/*
 * Creates the cheating side of @path, on which every node is honest at first. @network and @path
 * must outlive the result. Without an @io it serves only the attacks of cheat/in_transit.h. Returns
 * NULL on failure.
 */
struct pv_cheat *pv_cheat_new(const struct pv_network *network, const struct pv_path *path,
			      const struct pv_cheat_io *io, struct pv_error *error);

/* Wipes and frees @cheat, but not the nodes and workers that it has borrowed. */
void pv_cheat_free(struct pv_cheat *cheat);

/* Restarts the random choices from @seed. */
void pv_cheat_seed(struct pv_cheat *cheat, uint64_t seed);

/*
 * Makes the source or the router at @hop cheat with the keys of @node, or makes it honest again if
 * @worker is NULL. @worker belongs to @node, and must be idle during the calls below.
 */
void pv_cheat_corrupt(struct pv_cheat *cheat, unsigned int hop, const struct pv_node *node,
		      struct pv_worker *worker);

/* Sets how the set-up messages of the cheating nodes are forged from now on. */
void pv_cheat_plan(struct pv_cheat *cheat, struct pv_cheat_plan plan);

/*
 * Shows the cheating nodes a control packet that node @hop, honest or not, sends on @interface.
 * Returns true if the packet should travel on. Otherwise the send_control callback gets whatever
 * replaces the packet.
 */
bool pv_cheat_intercept(struct pv_cheat *cheat, unsigned int hop, uint16_t interface,
			struct pv_span packet);

/*
 * Takes @count new packets from the source, and leads them toward the destination in one @attack.
 * If @noisy, the packets also get random edits on the way.
 */
void pv_cheat_attack(struct pv_cheat *cheat, enum pv_attack attack, unsigned int count, bool noisy);

/*
 * Runs @burst through @worker as if it had arrived on @interface, and replaces it with the packets
 * that end with @verdict. This is the usual body of the visit callback.
 */
void pv_cheat_burst_receive(struct pv_cheat_burst *burst, struct pv_worker *worker,
			    uint16_t interface, enum pv_verdict verdict, uint64_t now_ns);

/*
 * Replaces the payloads in @burst with the packets that @worker makes of them on @session. This is
 * the usual body of the originate callback.
 */
void pv_cheat_burst_send(struct pv_cheat_burst *burst, struct pv_worker *worker,
			 const struct pv_session *session, uint64_t now_ns);

/* Returns the payload of @packet, or an empty span if the packet's lengths are impossible. */
struct pv_span pv_cheat_payload(const struct pv_cheat_packet *packet);
