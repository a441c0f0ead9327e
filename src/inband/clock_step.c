/* SPDX-License-Identifier: BSD-3-Clause */
/* Moves the limits on stamps along when the clock steps. */
#include "inband/clock_step.h"
#include "core/replay.h"

/* Returns a stamp that is later than all which the node has taken. */
static uint64_t horizon(const struct pv_snapshot *state)
{
	const uint64_t seen = state->replay != NULL ? pv_replay_horizon(state->replay) : 0;

	return seen - PV_MIN(seen, state->steps.filter_offset);
}

/*
 * Makes the filter take the stamps from @first on again, after it has seen later ones up to @last.
 * Returns false if the node took those before its clock jumped ahead, so that they are no error.
 */
static bool restart_filter(struct pv_clock_watch *watch, struct pv_snapshot *state, uint64_t first,
			   uint64_t last)
{
	const struct pv_window when_ahead = pv_window_at(&state->settings.timing, watch->since_ns);
	struct pv_window *barred = &state->steps.barred;

	first = PV_MAX(first, PV_MAX(watch->floor, watch->jump_floor));
	if (first >= when_ahead.oldest)
		return false;
	barred->oldest = barred->newest > first ? PV_MIN(barred->oldest, when_ahead.oldest)
						: when_ahead.oldest;
	barred->newest = PV_MAX(barred->newest, last);
	state->steps.filter_offset += last - first;
	watch->floor = first;
	return true;
}

/* Handles a step back by @step_ns. */
static void step_back(struct pv_clock_watch *watch, struct pv_agent_context *ctx, uint64_t step_ns)
{
	struct pv_snapshot *state = &ctx->node->state;
	const uint64_t first = pv_stamp_at(ctx->now_ns + state->settings.timing.skew_ns),
		       last = horizon(state);
	const bool resumes = last <= first || restart_filter(watch, state, first, last);

	watch->start_ns = pv_time_before(watch->start_ns, step_ns);
	if (resumes)
		watch->since_ns = ctx->now_ns;
	pv_agent_log(
		ctx, "warning: the clock has been set back by %.1f s%s",
		(double)step_ns / PV_NS_PER_S,
		resumes ? ""
			: ", to a time whose packets this node has already taken; it drops "
			  "them as too_old until the clock has passed that time, or the node is restarted");
}

bool pv_clock_watch_tick(struct pv_clock_watch *watch, struct pv_agent_context *ctx)
{
	struct pv_snapshot *state = &ctx->node->state;
	const uint64_t skew_ns = state->settings.timing.skew_ns, now_ns = ctx->now_ns;
	const uint64_t last_ns = watch->last_ns != 0 ? watch->last_ns : state->settings.start_ns;
	const bool back = now_ns + skew_ns < last_ns;

	if (watch->last_ns == 0)
		watch->since_ns = watch->start_ns = last_ns;
	watch->last_ns = now_ns;
	if (back) {
		step_back(watch, ctx, last_ns - now_ns);
	} else if (now_ns > last_ns + skew_ns) {
		/*
		 * The clock may have been behind, so the start moves ahead too. This may also be a
		 * stall, so it moves by just little enough that the node need not wait again.
		 */
		watch->start_ns += now_ns - last_ns - skew_ns - PV_NS_PER_US;
		watch->jump_floor = PV_MAX(watch->jump_floor,
					   PV_MIN(horizon(state), pv_stamp_at(last_ns + skew_ns)));
		watch->since_ns = now_ns;
	} else {
		return false;
	}
	state->first_stamp = PV_MAX(
		watch->floor, state->settings.gateway ? pv_stamp_at(watch->start_ns + skew_ns) : 0);
	ctx->node->changed = true;
	return back;
}
