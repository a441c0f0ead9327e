/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What a cheating router does to data packets that it has just forwarded, while a simulation
 * carries them on. Each attack is the best that the cheating nodes have, and draws nothing at
 * random. The packets must be well-formed, and of the forward direction of the cheat's path.
 */
#pragma once

#include "cheat/cheat.h"
#include "provision/grant.h"

/*
 * Tells the cheating nodes what set-up shows them of the forward @grants for @epoch: the public
 * parts and, if the source cheats, those that are sealed to it.
 */
void pv_cheat_learn(struct pv_cheat *cheat, const struct pv_grants *grants, uint64_t epoch);

/* Returns how many packets share a proof with @packet, itself included. It is at most PV_BURST. */
unsigned int pv_cheat_group_size(const struct pv_cheat *cheat, const struct pv_packet *packet);

/* Changes the payload of @packet at router @hop, and proves it anew if anyone can forge proofs. */
void pv_cheat_alter(struct pv_cheat *cheat, unsigned int hop, struct pv_packet *packet);

/* Makes the @n @packets of one group look as if they had passed all routers before node @to. */
void pv_cheat_go_around(struct pv_cheat *cheat, unsigned int to, struct pv_packet *const *packets,
			unsigned int n);
