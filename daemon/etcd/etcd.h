/* Implements daemon/cluster/kv.h on etcd's JSON gateway. */
#pragma once

#include <seedd/status.h>

/* Checks config.etcd and loads libcurl, if there are endpoints. Nothing is sent until a job needs
 * it, so the daemon starts while etcd is down. */
seedd_status etcd_open(void);

/* Drops every task. It comes before the event loop's handles are closed. */
void etcd_close(void);
