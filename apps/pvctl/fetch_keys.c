/* SPDX-License-Identifier: BSD-3-Clause */
/* Asks the running gateway, over its control socket, for the routers' keys, and decrypts them. */
#include "apps/pvctl/fetch_keys.h"
#include "daemon/control_socket.h"
#include "inband/message.h"
#include "util/memory.h"

#define PAUSE_NS (10 * PV_NS_PER_MS)
#define TIMEOUT_NS (20 * PV_NS_PER_S)

/* Returns a fetch_keys command, with the session's record, whose keys have been removed. */
static json_t *request_for(const struct key_fetcher *fetcher, uint64_t epoch)
{
	return json_pack("{s:s, s:O, s:I}", "command", "fetch_keys", "path", fetcher->record,
			 "epoch", (json_int_t)epoch);
}

/*
 * Asks the gateway for the routers' keys of @epoch, and repeats that for up to TIMEOUT_NS while it
 * says that they are pending. Returns the answer, which the caller owns, or NULL with @error set.
 */
static json_t *ask(const struct key_fetcher *fetcher, uint64_t epoch, struct pv_error *error)
{
	const uint64_t start_ns = pv_clock_ns(CLOCK_MONOTONIC);

	while (pv_clock_ns(CLOCK_MONOTONIC) - start_ns < TIMEOUT_NS) {
		json_t *answer = pv_control_ask(fetcher->config->process.control_socket,
						request_for(fetcher, epoch), error);

		if (json_object_get(answer, "pending") == NULL)
			return answer;
		json_decref(answer);
		pv_sleep_ns(PAUSE_NS);
	}
	pv_error_set(error, "the routers do not answer; check them, or name their files");
	return NULL;
}

struct opened {
	uint8_t bytes[PV_MESSAGE_MAX_LEN];
	struct pv_duplex_grants grants;
};

/*
 * Decodes the routers' message from @hex, and decrypts its grants with the gateway's key. The
 * grants go into @opened. Returns false if any step fails.
 */
static bool open_answer(const struct key_fetcher *fetcher, const char *hex, struct opened *opened,
			struct pv_error *error)
{
	struct pv_span bytes = { opened->bytes, 0 };
	struct pv_message message;

	return sodium_hex2bin(opened->bytes, sizeof(opened->bytes), hex, strlen(hex), NULL,
			      &bytes.len, NULL) == 0 &&
	       pv_message_split(&message, bytes) &&
	       pv_charter_read(&message.charter, &fetcher->config->network, error) == 0 &&
	       pv_message_read_entries(&message, pv_charter_asker(&message.charter),
				       &fetcher->node->identity, &opened->grants);
}

/* Returns the hop of the node called @name, or 0 if the path has none. */
static unsigned int hop_of(const struct key_fetcher *fetcher, const json_t *name)
{
	const json_t *each;
	size_t hop;

	json_array_foreach(json_object_get(fetcher->record, "nodes"), hop, each)
		if (json_equal(each, name))
			return (unsigned int)hop;
	return 0;
}

int fetch_keys(void *fetcher, const struct pv_leg *leg, struct pv_grants *grants,
	       unsigned int *refuser, struct pv_error *error)
{
	json_t *answer = ask(fetcher, leg->epoch, error);
	struct opened *opened = pv_secret_new(sizeof(*opened));
	int ret = 0;

	*refuser = hop_of(fetcher, json_object_get(answer, "node"));
	if (answer == NULL)
		ret = -EIO;
	else if (opened == NULL)
		ret = pv_fail_memory(error);
	else if (json_object_get(answer, "unanswered") != NULL)
		ret = -ERANGE;
	else if (open_answer(fetcher, pv_json_text(answer, "answer"), opened, error))
		*grants = opened->grants.of[leg->reverse];
	else
		ret = pv_fail(
			error, EINVAL,
			"the routers' answer is not for this gateway's files; reload the gateway");
	pv_secret_free(opened);
	json_decref(answer);
	return ret;
}
