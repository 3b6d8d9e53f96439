/* Keeps ranks' pages in systemd's descriptor store. A rank registers with a restarted daemon at its
 * next step, which a hung rank never takes; until it does or exits, a stand-in holds its place. */
#pragma once

#include "daemon/jobs/peer.h"

/* Starts zeroed. The name is empty while nothing is stored. */
struct kept_page {
    char name[48];
};

/* Until this is called, nothing is stored. */
void keeper_enable(void);

/* Stores the peer's page once it has one, and removes it once the peer is no rank. */
void keeper_follow(struct kept_page *kept, const struct peer *peer);

/* Takes over a descriptor that systemd has passed back. */
void keeper_restore(int page, const char *name);

/* Gives the peer its rank and answers it, if a stand-in holds that rank. */
bool keeper_hand_back(struct peer *peer, const Wire__Resume *resume);

bool keeper_has_stand_ins(void);

/* For a shutdown, which leaves the store as it is. */
void keeper_stop(void);
