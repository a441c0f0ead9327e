/* SPDX-License-Identifier: BSD-3-Clause */
/* Stores a worker's finding about a session, and joins the workers' findings and counters. */
#include "core/session_data.h"
#include "util/json.h"

/* From its low end, a finding's word has the conclusion, the suspect, and the microseconds. */
#define SUSPECT_SHIFT 2
#define TIME_SHIFT 8
#define WITHOUT_TIME ((1U << TIME_SHIFT) - 1)

_Static_assert(PV_MAX_HOPS < 1U << (TIME_SHIFT - SUSPECT_SHIFT), "every hop fits");

const char *const pv_conclusion_names[PV_CONCLUSIONS] = { "undecided", "on_path", "off_path" };

void pv_worker_conclude(struct pv_worker *worker, const struct pv_session *session,
			struct pv_path_finding finding)
{
	uint64_t *own = &pv_instance_slot(worker->instances[session->protocol->id], session->index)
				 ->finding;
	const unsigned int suspect = finding.suspect <= session->hops ? finding.suspect : 0;
	const uint64_t word = finding.since_ns / PV_NS_PER_US << TIME_SHIFT |
			      suspect << SUSPECT_SHIFT | finding.conclusion;

	if (((word ^ *own) & WITHOUT_TIME) != 0)
		__atomic_store_n(own, word, __ATOMIC_RELAXED);
}

/* Returns the slot that @worker has for @session, or NULL. */
static const struct pv_session_slot *slot_of(const struct pv_worker *worker,
					     const struct pv_session *session)
{
	const struct pv_instance *instance = pv_worker_instance(worker, session->protocol->id);

	return instance != NULL && instance->slots != NULL
		       ? pv_instance_slot(instance, session->index)
		       : NULL;
}

void pv_session_sum_counters(const struct pv_session *session, const struct pv_workers *workers,
			     uint64_t sums[PV_MAX_COUNTERS])
{
	memset(sums, 0, PV_MAX_COUNTERS * sizeof(*sums));
	for (unsigned int w = 0; w < workers->n; w++) {
		const volatile struct pv_session_slot *slot = slot_of(workers->of[w], session);

		/* Each counter is an aligned word with one writer, so it reads as old or as new. */
		for (size_t i = 0; slot != NULL && i < session->protocol->session.n_counters; i++)
			PV_RACY_READ(sums[i] += slot->counters[i]);
	}
}

struct pv_path_finding pv_session_finding(const struct pv_session *session,
					  const struct pv_workers *workers)
{
	struct pv_path_finding worst = { .conclusion = PV_UNDECIDED };

	for (unsigned int w = 0; w < workers->n; w++) {
		const struct pv_session_slot *slot = slot_of(workers->of[w], session);
		const uint64_t word =
			slot != NULL ? __atomic_load_n(&slot->finding, __ATOMIC_RELAXED) : 0;
		const struct pv_path_finding own = {
			.conclusion = word & ((1U << SUSPECT_SHIFT) - 1),
			.suspect = (word & WITHOUT_TIME) >> SUSPECT_SHIFT,
			.since_ns = (word >> TIME_SHIFT) * PV_NS_PER_US,
		};

		/* A time of 0 wraps round, and so counts as the latest. */
		if (own.conclusion > worst.conclusion ||
		    (own.conclusion == worst.conclusion && own.since_ns - 1 < worst.since_ns - 1))
			worst = own;
	}
	return worst;
}

static json_t *counters_json(const struct pv_session *session, const struct pv_workers *workers)
{
	const struct pv_session_needs *needs = &session->protocol->session;
	uint64_t sums[PV_MAX_COUNTERS];
	json_t *json = json_object();
	int ret = 0;

	pv_session_sum_counters(session, workers, sums);
	for (unsigned int i = 0; i < needs->n_counters; i++)
		pv_json_count(json, needs->counters[i], sums[i], &ret);
	return pv_json_unless(json, ret);
}

static json_t *count_or_null(uint64_t count)
{
	return count != 0 ? json_integer((json_int_t)count) : json_null();
}

/* Returns whether the protocol has neither counted nor concluded anything for @session. */
static bool is_blank(const struct pv_session *session, const struct pv_workers *workers)
{
	uint64_t sums[PV_MAX_COUNTERS];

	pv_session_sum_counters(session, workers, sums);
	return sodium_is_zero((const uint8_t *)sums, sizeof(sums)) &&
	       pv_session_finding(session, workers).since_ns == 0;
}

int pv_session_data_json(json_t *object, const struct pv_session *session,
			 const struct pv_workers *workers,
			 const char *(*name_of)(const void *context, uint32_t id),
			 const void *context)
{
	struct pv_path_finding finding;
	int ret = 0;

	if (!pv_protocol_reports_sessions(session->protocol) ||
	    (!pv_session_ends_here(session) && is_blank(session, workers)))
		return 0;
	if (session->protocol->session.n_counters != 0)
		ret = json_object_set_new(object, "counters", counters_json(session, workers));
	if (!session->protocol->session.concludes)
		return ret;
	finding = pv_session_finding(session, workers);
	/* clang-format off */
	return ret | json_object_set_new(object, "finding", json_pack("{s:s, s:o, s:s?, s:o}",
		"conclusion", pv_conclusion_names[finding.conclusion],
		"suspect_hop", count_or_null(finding.suspect),
		"suspect", finding.suspect != 0 ? name_of(context, session->nodes[finding.suspect]) : NULL,
		"since_ns", count_or_null(finding.since_ns)));
	/* clang-format on */
}
