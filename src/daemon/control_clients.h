/* SPDX-License-Identifier: BSD-3-Clause */
/* Serves many clients of the control socket at once, so that a slow one delays no other. */
#pragma once

#include "daemon/commands.h"

/*
 * Answers the clients of the non-blocking socket @listener until @thread is to stop. Shutting
 * @listener down ends its wait.
 */
void pv_control_clients_serve(int listener, struct pv_commands *commands,
			      const struct pv_thread *thread);
