/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes and reads the records of an audit log's ring, without locks. */
#include "core/audit_log.h"
#include "core/audit_file.h"

_Static_assert(sizeof(struct pv_audit_record) == PV_AUDIT_RECORD_LEN, "file format");

/* Returns the serial field of the slot that the record with @serial belongs in. */
static uint64_t *serial_of(const struct pv_audit_log *log, uint64_t serial)
{
	return (uint64_t *)&log->records[(serial - 1) % log->capacity].serial;
}

/* Takes @count serials for the caller's records. Returns the one before the first of them. */
PV_INLINE uint64_t reserve(struct pv_audit_log *log, uint64_t count)
{
	uint64_t last = __atomic_load_n(&log->heading->last, __ATOMIC_RELAXED);

	while (!__atomic_compare_exchange_n(&log->heading->last, &last,
					    htobe64(be64toh(last) + count), false, __ATOMIC_RELAXED,
					    __ATOMIC_RELAXED))
		;
	return be64toh(last);
}

void pv_audit_log_add(struct pv_audit_log *log, const struct pv_batch *batch)
{
	uint64_t serial = reserve(log, (uint64_t)__builtin_popcount(batch->live));

	PV_FOR_EACH_BIT(i, batch->live) {
		const struct pv_session *session = batch->packet[i]->session;
		uint64_t *place = serial_of(log, ++serial);
		struct pv_audit_record *record = (struct pv_audit_record *)place;

		/*
		 * If this worker has stalled for a lap of the ring, a later record has the place.
		 */
		if (PV_UNLIKELY(be64toh(__atomic_load_n(place, __ATOMIC_RELAXED)) > serial) &&
		    serial <= pv_audit_log_overwritten(log))
			continue;
		/* A reader has a whole record if its serial is the same before and after. */
		__atomic_store_n(place, 0, __ATOMIC_RELAXED);
		__atomic_thread_fence(__ATOMIC_RELEASE);
		pv_put64(&record->epoch, batch->epoch);
		pv_put32(&record->source, session->source_id);
		pv_put32(&record->number, session->number);
		record->reverse = session->hop == 0;
		memcpy(record->evidence, batch->packet[i]->data, sizeof(record->evidence));
		__atomic_store_n(place, htobe64(serial), __ATOMIC_RELEASE);
	}
}

uint64_t pv_audit_log_last(const struct pv_audit_log *log)
{
	return be64toh(__atomic_load_n(&log->heading->last, __ATOMIC_RELAXED));
}

uint64_t pv_audit_log_overwritten(const struct pv_audit_log *log)
{
	uint64_t last = pv_audit_log_last(log);

	return last - PV_MIN(last, log->capacity);
}

bool pv_audit_log_get(const struct pv_audit_log *log, uint64_t serial,
		      struct pv_audit_record *record)
{
	const uint64_t *place = serial_of(log, serial);

	if (__atomic_load_n(place, __ATOMIC_ACQUIRE) != htobe64(serial))
		return false;
	memcpy(record, place, sizeof(*record));
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return __atomic_load_n(place, __ATOMIC_RELAXED) == htobe64(serial);
}

void pv_audit_log_append(struct pv_audit_log *log, const struct pv_audit_log *other)
{
	const uint64_t last = pv_audit_log_last(other), base = reserve(log, last);
	struct pv_audit_record record;

	for (uint64_t serial = pv_audit_log_overwritten(other) + 1; serial <= last; serial++) {
		uint64_t *place = serial_of(log, base + serial);

		if (!pv_audit_log_get(other, serial, &record) ||
		    base + serial <= pv_audit_log_overwritten(log))
			continue;
		__atomic_store_n(place, 0, __ATOMIC_RELAXED);
		__atomic_thread_fence(__ATOMIC_RELEASE);
		memcpy(place + 1, (const uint8_t *)&record + sizeof(*place),
		       sizeof(record) - sizeof(*place));
		__atomic_store_n(place, htobe64(base + serial), __ATOMIC_RELEASE);
	}
}
