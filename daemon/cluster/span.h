/* A run's presence in the cluster. A node is known by its first rank.
 *
 * Two leases hold the keys. The node's is short, and holds its entry in nodes/. The run's has the
 * run's id, is renewed by every node, and holds the rest, so all keys expire once the run is over.
 *
 * Each node watches the entry of the next in a ring, and reports its loss in news/, which all
 * watch. So a healthy run costs each node the same, however many there are. */
#pragma once

#include "daemon/cluster/key.h"
#include "daemon/cluster/kv.h"
#include "daemon/jobs/run.h"
#include "proto/cluster.pb-c.h"

struct span {
    LIST_ENTRY(span) all;
    struct run *run;
    uid_t uid;
    uint64_t id; /* of the run, or of the attempt that it has entered */
    int32_t first;
    int64_t node_lease;
    struct admission *admission; /* NULL once the nodes have agreed */
    LIST_HEAD(, call) calls;
    const struct snapshot *news; /* NULL until it has been read */
    int32_t neighbour;
    int64_t neighbour_absent_at; /* a revision */
    int64_t answered;            /* the revision of the news that it has seen */
    uint64_t published_seed;
    struct task *node_hold, *run_hold, *news_mirror, *neighbour_mirror;
    struct task *telling, *accusing;
    struct task *answering[2]; /* with ranks, and with traces */
};

/* Draws an id that can also be a lease's. */
seedd_status span_draw_id(uint64_t *id);

/* Zeroed memory for something that keeps a few connections to etcd, which count as the user's. */
seedd_status span_allocate_charged(struct user *user, size_t size, void **memory);
void span_free_charged(struct user *user, void *memory);

seedd_status span_create(struct run *run);
void span_hold_node(struct span *span);
void span_hold_run(struct span *span);

/* Begins to follow the other nodes, once the run's record has its Span. */
void span_follow(struct span *span);

struct key span_entry_key(const struct span *span);

/* The job's newest run that has started on this node and not ended, or NULL. */
const Wire__Run *span_find_live(uid_t uid, const char *job);

/* The run has had its turn as its job's latest. */
void span_on_published(uint64_t id);

/* As cluster_check_group; with `or_left`, it also fails for a rank that has closed its job. A
 * failure sets `*source` to the news that it rests on. */
seedd_status span_check_group(const struct rank *rank, uint32_t axes, bool or_left,
                              const struct entry **source);

/* Publishes the seed that a run of the job has taken from saved state. */
void span_note_seed(uid_t uid, const char *job, uint64_t seed);
