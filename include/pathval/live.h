/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * libpathval: a live node, which sets up its paths in band, probes them and fails over.
 *
 * The caller supplies the links and the time, which is in nanoseconds since 1970. The node starts
 * no thread, and belongs to one thread at a time. Data packets cost no allocation and no log line;
 * control packets, probes and timers may cost both.
 *
 * A session that a live node hands out, also in a packet, lasts until the node's next poll or
 * flush, since those replace the sessions that have been renewed. Look it up again afterward.
 */
#pragma once

#include <pathval/pathval.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pv_live;

/*
 * Opens the node of @config_file at the time @now_ns, which is not 0. It takes @files and returns
 * errors as pv_node_load() does. A gateway needs no session file. Poll the node next.
 */
int pv_live_open(struct pv_live **live, const char *config_file, const struct pv_file *files,
		 size_t n_files, uint64_t now_ns, struct pv_error *error);

/* Frees a node and wipes its keys. Flush it first, or the buffers that it holds are lost. */
void pv_live_close(struct pv_live *live);

/*
 * Has the node pass each line of its log to @log, which must not call the node. With NULL, as at
 * first, the lines are discarded.
 */
void pv_live_set_log(struct pv_live *live, void (*log)(void *context, const char *line),
		     void *context);

/*
 * Moves the node on to a new configuration, which packets see from the next poll on. It keeps the
 * sessions that are still allowed. If it fails, nothing has changed. It returns the errors of
 * opening, -ENOTSUP for a change that needs a restart, and -EBUSY unless the node's last poll
 * returned 0 and it has had no packet or reload since.
 */
int pv_live_reload(struct pv_live *live, const char *config_file, const struct pv_file *files,
		   size_t n_files, uint64_t now_ns, struct pv_error *error);

/*
 * Returns the session that now carries the traffic of the source's path called @path: its own, or
 * a backup's. Returns NULL if there is no such path, or until it is set up.
 */
const struct pv_session *pv_live_path(const struct pv_live *live, const char *path);

/* Returns the session on which a destination now sends to the source called @peer, or NULL. */
const struct pv_session *pv_live_return_path(const struct pv_live *live, const char *peer);

/*
 * Works like pv_worker_send(). A payload must not begin with the byte 8 or 9, which no IP packet
 * does and the node's own probes do. Its verdict would be PV_DROP_NOT_IP.
 */
void pv_live_send(struct pv_live *live, struct pv_packet *packets, unsigned int n, uint64_t now_ns);

/* Works like pv_worker_receive(). The node takes control packets and probes as PV_CONSUMED. */
void pv_live_receive(struct pv_live *live, struct pv_packet *packets, unsigned int n,
		     uint64_t now_ns);

/*
 * Runs the timers and the slow work, and returns how many packets it put in @packets: ones that
 * were held, and ones that the node made. The latter have no buffer, and their bytes last until
 * the next send, receive, poll or flush. Call it until it returns 0: after every burst, and when
 * pv_live_due() has come.
 */
unsigned int pv_live_poll(struct pv_live *live, struct pv_packet packets[PV_BURST],
			  uint64_t now_ns);

/*
 * Returns the time of the next poll, which covers all the node's timers. If that is not in the
 * future, the node has more work to do at once. Poll also after the clock has been set back.
 */
uint64_t pv_live_due(const struct pv_live *live);

/* Works like pv_live_poll(), but gives back every held packet, and runs no timers of set-up. */
unsigned int pv_live_flush(struct pv_live *live, struct pv_packet packets[PV_BURST],
			   uint64_t now_ns);

/* Works like pv_node_max_held(). A reload can change the number. */
unsigned int pv_live_max_held(const struct pv_live *live);

/*
 * Works like pv_worker_counters(). Without a @session, it adds the counts of verdicts and set-up.
 */
void pv_live_counters(const struct pv_live *live, const struct pv_session *session,
		      pv_counter_fn *visit, void *context);

/* Works like pv_node_links(). */
void pv_live_links(const struct pv_live *live, pv_link_fn *visit, void *context);

/* Lists the node's own paths, also those that are not set up, and then its sessions for others. */
void pv_live_paths(const struct pv_live *live, pv_path_fn *visit, void *context);

#ifdef __cplusplus
}
#endif
