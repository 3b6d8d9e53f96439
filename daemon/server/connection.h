/* Turns a socket into a peer. A connection has one request at a time: it is not read while a reply
 * is queued, and sending while a request waits ends it. So a client that stalls, floods or never
 * reads holds at most one frame, which counts against its user. A broken frame or a passed limit
 * gets a reason, and then the connection is closed. */
#pragma once

/* Takes over `fd`. `on_none` runs whenever the last connection has gone. */
void connection_open(int fd, bool administers, void (*on_none)(void));

/* Closes them all for a shutdown, which does not make their ranks dead. */
void connections_stop(void);
