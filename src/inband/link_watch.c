/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends and answers hellos, and draws conclusions about each link and its neighbor. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "inband/link_mtu.h"
#include "inband/link_watch.h"
#include "util/memory.h"

#define TICK_NS (10 * PV_NS_PER_MS)
#define PACKETS_EACH_TICK 64U /* so that set-up keeps room in the queue */

/* A roaming end asks more often, since its link is dead from a change of address until then. */
#define INTERVAL_NS PV_NS_PER_S
#define ROAMING_INTERVAL_NS (250 * PV_NS_PER_MS)
#define OPEN_QUESTIONS 8

#define SILENCE_NS (5 * PV_NS_PER_S)
#define COOKIE_NS (10 * PV_NS_PER_S)
#define TEST_WAIT_NS (100 * PV_NS_PER_MS) /* beside two round trips */

/* A neighbor runs release 0.1 if it acknowledges this many empty messages and sends no hello. */
#define ACKS_WITHOUT_HELLO 3

/* A longer round trip, in units of stamps, means that a clock has stepped meanwhile. */
#define MAX_RTT (INT64_C(4) << 32)

struct question {
	uint64_t number; /* 0 once it has been answered */
	uint64_t stamp;
};

/* All that is known of one link. Its times are on the steady clock. */
struct link {
	struct pv_link_config config;
	struct pv_link_facts *facts;

	struct question questions[OPEN_QUESTIONS];
	uint64_t n_questions;
	uint64_t ask_ns; /* when the next question is due */
	uint64_t answered_ns;
	uint64_t started_ns;
	unsigned int unanswered;
	bool silence_told;
	int64_t clock_offset_ns;
	uint64_t rtt_ns;
	bool clock_told;

	uint64_t release_test; /* the number of the empty message that asks for the neighbor's
				  release */
	unsigned int acks_without_hello;

	uint64_t cookie;			       /* at a roaming end: the one to repeat */
	uint8_t cookie_key[crypto_shorthash_KEYBYTES]; /* at the other end */
	uint64_t cookie_key_ns;
	uint64_t moves;

	struct pv_link_mtu mtu;
	uint64_t test; /* the number of the empty message that tests the MTU */
	uint16_t mtu_told;
};

struct pv_link_watch {
	struct pv_node *node;
	struct pv_link_watch_io io;
	uint32_t own_id;
	struct pv_moment now; /* of the present call */
	uint64_t ticked_ns;
	size_t next; /* the link that is first in the next tick */
	unsigned int n_sent;
	struct pv_rate_limit log_limit;
	size_t n_interfaces; /* no later one has ever had a link */
	/* These are by interface, which survives a reload. Unused pages take no memory. */
	struct link *links[UINT16_MAX + 1];
	struct pv_link_facts facts[UINT16_MAX + 1];
	struct {
		struct pv_piece piece;
		uint8_t padding[PV_MAX_LINK_MTU];
	} empty;
};

struct pv_link_watch *pv_link_watch_new(struct pv_node *node, const struct pv_link_watch_io *io)
{
	struct pv_link_watch *watch = calloc(1, sizeof(*watch));

	if (watch != NULL) {
		watch->node = node;
		watch->io = *io;
	}
	return watch;
}

void pv_link_watch_free(struct pv_link_watch *watch)
{
	for (size_t i = 0; watch != NULL && i < watch->n_interfaces; i++)
		pv_secret_free(watch->links[i]);
	free(watch);
}

/* Logs a line about @link, at a limited rate. */
PV_PRINTF(4, 5)
static void tell(struct pv_link_watch *watch, const struct link *link, bool warning,
		 const char *format, ...)
{
	struct pv_error line;
	va_list arguments;
	int at;

	if (!pv_rate_limit_take(&watch->log_limit, pv_rate_of(1, 30), watch->now.steady_ns))
		return;
	at = snprintf(line.message, sizeof(line.message),
		      "%sthe link to %s: ", warning ? "warning: " : "", link->config.peer);
	va_start(arguments, format);
	vsnprintf(line.message + at, sizeof(line.message) - (size_t)at, format, arguments);
	va_end(arguments);
	watch->io.log(watch->io.context, line.message);
}

/* Returns a random number other than 0. */
static uint64_t new_number(void)
{
	uint64_t number;

	pv_random(&number, sizeof(number));
	return PV_MAX(number, 1);
}

/* Completes a control packet with @payload_len bytes, and sends it with padding up to @len. */
static void send_piece(struct pv_link_watch *watch, const struct link *link, struct pv_piece *piece,
		       size_t payload_len, size_t len, const struct pv_endpoint *to)
{
	const uint16_t interface = link->config.form.interface;
	const struct pv_agent_packet packet = { .bytes = { (const uint8_t *)piece, len },
						.interface = interface,
						.flow = (uint16_t)pv_get64(&piece->message) };

	pv_piece_finish(piece, payload_len, watch->node, watch->own_id,
			pv_snapshot_link(&watch->node->state, interface), watch->now.real_ns);
	watch->io.send(watch->io.context, &packet, to);
	watch->n_sent++;
}

static void send_hello(struct pv_link_watch *watch, const struct link *link, struct pv_hello *hello,
		       const struct pv_endpoint *to)
{
	send_piece(watch, link, &hello->piece, sizeof(*hello) - sizeof(hello->piece),
		   sizeof(*hello), to);
}

/* Sends an empty message, which every release acknowledges, in a packet of @len bytes. */
static void send_empty(struct pv_link_watch *watch, const struct link *link, uint64_t number,
		       size_t len)
{
	watch->empty.piece = (struct pv_piece){ .count = 1 };
	pv_put64(&watch->empty.piece.message, number);
	send_piece(watch, link, &watch->empty.piece, 0, len, NULL);
}

/* Sends a question, and to a neighbor that has answered none of late an empty message too. */
static void ask(struct pv_link_watch *watch, struct link *link)
{
	struct question *question = &link->questions[link->n_questions++ % OPEN_QUESTIONS];
	const struct pv_link_form *form = &link->config.form;
	struct pv_hello hello = { .piece.index = PV_HELLO_QUESTION };

	*question = (struct question){ new_number(), pv_stamp_at(watch->now.real_ns) };
	pv_put64(&hello.piece.message, question->number);
	pv_put64(&hello.cookie, link->cookie);
	send_hello(watch, link, &hello, NULL);
	link->ask_ns = watch->now.steady_ns + (form->roams ? ROAMING_INTERVAL_NS : INTERVAL_NS);
	/* Release 0.1 has no links with a roaming end. */
	if (link->unanswered++ >= 2 && !link->facts->ignores_ecn &&
	    !pv_link_has_roaming_end(form)) {
		link->release_test = new_number();
		send_empty(watch, link, link->release_test, sizeof(struct pv_piece));
	}
}

static bool answers(const struct pv_link_watch *watch, const struct link *link)
{
	return link->answered_ns != 0 && watch->now.steady_ns - link->answered_ns < SILENCE_NS;
}

/* Says once that a link with a roaming end has gone silent. */
static void check_silence(struct pv_link_watch *watch, struct link *link)
{
	const struct pv_link_form *form = &link->config.form;
	char text[PV_ADDRESS_TEXT_SIZE];

	if (!pv_link_has_roaming_end(form) || link->silence_told ||
	    watch->now.steady_ns - PV_MAX(link->answered_ns, link->started_ns) < SILENCE_NS)
		return;
	link->silence_told = true;
	tell(watch, link, true,
	     "%s; check that it runs with the same network file, and that UDP passes to and from "
	     "port %u of %s",
	     form->peer_roams && link->facts->endpoint.address.len == 0
		     ? "its address is unknown, since no hello has come from it"
		     : "it does not answer",
	     form->udp_port,
	     pv_format_address(text, form->roams ? &form->peer_address : &form->address));
}

/* Sends the test of the MTU that is due, and passes on any change. */
static void check_mtu(struct pv_link_watch *watch, struct link *link)
{
	const struct pv_link_form *form = &link->config.form;
	const unsigned int outer_len = form->mtu - pv_link_room(form);
	const unsigned int size =
		pv_link_mtu_tick(&link->mtu, watch->now.steady_ns, TEST_WAIT_NS + 2 * link->rtt_ns);

	if (size != 0) {
		link->test = link->mtu.tries == 1 ? new_number() : link->test;
		send_empty(watch, link, link->test, size - outer_len);
	}
	watch->node->state.links[form->interface].shortfall = form->mtu - link->mtu.mtu;
	watch->node->state.links[form->interface].older = link->facts->ignores_ecn;
	if (link->mtu_told == link->mtu.mtu)
		return;
	link->mtu_told = link->mtu.mtu;
	if (link->mtu.mtu == form->mtu)
		tell(watch, link, false, "it has its full MTU of %u again", form->mtu);
	else
		tell(watch, link, true,
		     "an IP router on it reports an MTU of %u, and not %u; widen it there, or set "
		     "'mtu: %u' for the link in the network file",
		     link->mtu.mtu, form->mtu, link->mtu.mtu);
}

/* Returns the state of the link with @config, new if need be, or NULL if memory runs out. */
static struct link *follow(struct pv_link_watch *watch, const struct pv_link_config *config)
{
	const struct pv_link_form *form = &config->form;
	struct pv_link_facts *facts = &watch->facts[form->interface];
	struct link *link = watch->links[form->interface];

	if (link == NULL && (link = pv_secret_new(sizeof(*link))) == NULL)
		return NULL;
	watch->links[form->interface] = link;
	watch->n_interfaces = PV_MAX(watch->n_interfaces, form->interface + 1U);
	if (facts->peer_id != config->peer_id || link->config.revoked != config->revoked ||
	    link->config.form.peer_roams != form->peer_roams ||
	    !pv_address_equal(&link->config.form.address, &form->address) ||
	    !pv_address_equal(&link->config.form.peer_address, &form->peer_address)) {
		watch->node->changed |= facts->ignores_ecn || facts->endpoint.address.len != 0;
		*facts = (struct pv_link_facts){ .peer_id = config->peer_id };
		*link = (struct link){ .facts = facts, .started_ns = watch->now.steady_ns };
	}
	if (link->mtu.full != form->mtu) {
		link->mtu = (struct pv_link_mtu){ .full = form->mtu, .mtu = form->mtu };
		link->mtu_told = form->mtu;
	}
	link->config = *config;
	return link;
}

void pv_link_watch_tick(struct pv_link_watch *watch, const struct pv_config *config,
			struct pv_moment now)
{
	const struct pv_port_config *ports = &config->port_config;

	watch->now = now;
	watch->own_id = config->self->id;
	if (now.steady_ns - watch->ticked_ns < TICK_NS)
		return;
	watch->ticked_ns = now.steady_ns;
	watch->n_sent = 0;
	for (size_t left = ports->n_links; left > 0 && watch->n_sent < PACKETS_EACH_TICK; left--) {
		struct link *link = follow(watch, &ports->links[watch->next++ % ports->n_links]);

		if (link == NULL || link->config.revoked)
			continue;
		check_silence(watch, link);
		check_mtu(watch, link);
		if (now.steady_ns >= link->ask_ns &&
		    (!link->config.form.peer_roams || link->facts->endpoint.address.len != 0))
			ask(watch, link);
	}
}

/* Makes all cookies that have been given out so far worthless. */
static void renew_cookie_key(const struct pv_link_watch *watch, struct link *link)
{
	pv_random(link->cookie_key, sizeof(link->cookie_key));
	link->cookie_key_ns = watch->now.steady_ns;
}

/* Returns the cookie for @endpoint. It takes no state, so replays cannot displace a real move. */
static uint64_t cookie_for(const struct pv_link_watch *watch, struct link *link,
			   const struct pv_endpoint *endpoint)
{
	uint64_t cookie;

	if (link->cookie_key_ns == 0 || watch->now.steady_ns - link->cookie_key_ns >= COOKIE_NS)
		renew_cookie_key(watch, link);
	crypto_shorthash((uint8_t *)&cookie, (const uint8_t *)endpoint, sizeof(*endpoint),
			 link->cookie_key);
	return PV_MAX(cookie, 1);
}

/* Moves a link to the endpoint at which its roaming neighbor has proved to be. */
static void move(struct pv_link_watch *watch, struct link *link, const struct pv_endpoint *to)
{
	char text[PV_ADDRESS_TEXT_SIZE];

	/* A NAT may have given this neighbor the port that another one had before. */
	for (size_t i = 0; i < watch->n_interfaces; i++)
		if (watch->links[i] != NULL && pv_endpoint_is_at(&watch->facts[i].endpoint, to) &&
		    watch->links[i]->config.form.udp_port == link->config.form.udp_port &&
		    pv_address_equal(&watch->links[i]->config.form.address,
				     &link->config.form.address))
			watch->facts[i].endpoint = (struct pv_endpoint){ 0 };
	link->facts->endpoint = *to;
	link->moves++;
	link->mtu.retest_ns = link->ask_ns = 0;
	watch->node->changed = true;
	renew_cookie_key(watch, link);
	tell(watch, link, false, "it is now at %s, port %u", pv_format_address(text, &to->address),
	     to->port);
}

/* Answers a question, to where it came from. The answer is no longer than the question. */
static void hear_question(struct pv_link_watch *watch, struct link *link,
			  const struct pv_hello *question, const struct pv_link_note *note)
{
	struct pv_hello answer = { .piece = { .message = question->piece.message,
					      .index = PV_HELLO_ANSWER } };
	const struct pv_endpoint *from = link->config.form.peer_roams ? &note->endpoint : NULL;

	if (from != NULL && memcmp(from, &link->facts->endpoint, sizeof(*from)) != 0) {
		const uint64_t cookie = cookie_for(watch, link, from);

		if (pv_get64(&question->cookie) == cookie)
			move(watch, link, from);
		else
			pv_put64(&answer.cookie, cookie);
	}
	pv_put64(&answer.received, pv_stamp_at(note->received_ns));
	send_hello(watch, link, &answer, from);
}

/* Converts a difference of stamps to nanoseconds. */
static int64_t ns_of(int64_t stamps)
{
	return (int64_t)((double)stamps * ((double)PV_NS_PER_S / 0x1p32));
}

/* Logs when the neighbor's clock is surely off by half the skew, and when it is right again. */
static void check_clock(struct pv_link_watch *watch, struct link *link)
{
	const uint64_t skew_ns = watch->node->state.settings.timing.skew_ns;
	const uint64_t off_ns =
		pv_time_before((uint64_t)llabs(link->clock_offset_ns), link->rtt_ns);

	if (!link->clock_told && off_ns > skew_ns / 2) {
		link->clock_told = true;
		tell(watch, link, true,
		     "its clock is %.3f s %s this node's, and packets are dropped once clocks "
		     "differ by more than the skew of %g s; synchronize the clocks",
		     (double)llabs(link->clock_offset_ns) / PV_NS_PER_S,
		     link->clock_offset_ns > 0 ? "ahead of" : "behind",
		     (double)skew_ns / PV_NS_PER_S);
	} else if (link->clock_told && off_ns < skew_ns / 4) {
		link->clock_told = false;
		tell(watch, link, false, "its clock agrees with this node's again");
	}
}

/* Works out the offset and the round trip from four stamps, as NTP does (RFC 5905, §8). */
static void measure(struct pv_link_watch *watch, struct link *link, uint64_t asked,
		    const struct pv_hello *answer, uint64_t answered)
{
	const uint64_t there = pv_get64(&answer->received) - asked;
	const int64_t rtt = (int64_t)(there + answered - pv_get64(&answer->piece.stamp));

	if (rtt < 0 || rtt > MAX_RTT)
		return;
	link->rtt_ns = (uint64_t)ns_of(rtt);
	link->clock_offset_ns = ns_of((int64_t)(there - (uint64_t)rtt / 2));
	check_clock(watch, link);
}

/* Takes in the first answer to an open question, and ignores any other. */
static void hear_answer(struct pv_link_watch *watch, struct link *link,
			const struct pv_hello *answer, const struct pv_link_note *note)
{
	const uint64_t number = pv_get64(&answer->piece.message);
	const uint64_t cookie = link->config.form.roams ? pv_get64(&answer->cookie) : 0;
	struct question *question = link->questions;

	while (question < link->questions + OPEN_QUESTIONS && question->number != number)
		question++;
	if (number == 0 || question == link->questions + OPEN_QUESTIONS)
		return;
	question->number = 0;
	link->answered_ns = watch->now.steady_ns;
	link->unanswered = 0;
	if (link->silence_told)
		tell(watch, link, false, "it answers");
	link->silence_told = false;
	measure(watch, link, question->stamp, answer, pv_stamp_at(note->received_ns));
	if (cookie != 0 && link->cookie == 0)
		link->mtu.retest_ns = link->ask_ns = 0;
	link->cookie = cookie;
}

/* Notes whether the neighbor has shown itself to run release 0.1, or a later one. */
static void note_release(struct pv_link_watch *watch, struct link *link, bool old)
{
	link->acks_without_hello = old ? link->acks_without_hello + 1 : 0;
	if (link->facts->ignores_ecn == (link->acks_without_hello >= ACKS_WITHOUT_HELLO))
		return;
	link->facts->ignores_ecn = old;
	watch->node->changed = true;
	tell(watch, link, false,
	     old ? "it runs release 0.1, so packets go to it without ECN until it is upgraded"
		 : "it answers hellos, so packets go to it with ECN");
}

/* Takes in the acknowledgment of the message with @number. Returns false if it is the agent's. */
static bool hear_acknowledgment(struct pv_link_watch *watch, struct link *link, uint64_t number)
{
	if (number != 0 && number == link->test) {
		pv_link_mtu_pass(&link->mtu);
		link->test = 0;
		return true;
	}
	if (number == 0 || number != link->release_test)
		return false;
	link->release_test = 0;
	note_release(watch, link, true);
	return true;
}

bool pv_link_watch_take(struct pv_link_watch *watch, const struct pv_agent_packet *packet,
			const struct pv_link_note *note, struct pv_moment now)
{
	const struct pv_node_link *keyed = pv_snapshot_link(&watch->node->state, packet->interface);
	const struct pv_piece *piece = (const struct pv_piece *)packet->bytes.data;
	const struct pv_hello *hello = pv_hello_in(packet->bytes);
	struct link *link = watch->links[packet->interface];

	watch->now = now;
	if (packet->probe)
		return false;
	/* A reload may have removed the link, or have made one that no tick has seen yet. */
	if (link == NULL || keyed == NULL || keyed->peer_id != link->config.peer_id)
		return note->mtu != 0 || hello != NULL;
	if (note->mtu != 0) {
		link->mtu.claim = PV_MIN(note->mtu, link->mtu.full);
		return true;
	}
	if (hello == NULL)
		return piece->count == 0 &&
		       hear_acknowledgment(watch, link, pv_get64(&piece->message));
	if (!pv_piece_has_its_payload(piece))
		return false;
	if (piece->index == PV_HELLO_QUESTION)
		hear_question(watch, link, hello, note);
	else if (piece->index == PV_HELLO_ANSWER)
		hear_answer(watch, link, hello, note);
	/* The answers to a replica of this node do not show release 0.1, so questions count too. */
	if (link->unanswered == 0 ||
	    pv_window_check(pv_window_at(&watch->node->state.settings.timing, now.real_ns),
			    pv_get64(&piece->stamp)) == PV_FORWARD)
		note_release(watch, link, false);
	return true;
}

const struct pv_link_facts *pv_link_watch_facts(const struct pv_link_watch *watch)
{
	return watch->facts;
}

struct pv_link_report pv_link_watch_report(const struct pv_link_watch *watch,
					   const struct pv_link_config *config)
{
	const struct link *link = watch->links[config->form.interface];

	if (link == NULL || link->config.peer_id != config->peer_id || config->revoked)
		return (struct pv_link_report){ .mtu = config->form.mtu };
	return (struct pv_link_report){ *link->facts,	      link->mtu.mtu,	     link->moves,
					answers(watch, link), link->clock_offset_ns, link->rtt_ns };
}
