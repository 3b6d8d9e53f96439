#include "daemon/cluster/span.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/cluster/admission.h"
#include "daemon/cluster/call.h"
#include "daemon/cluster/cluster.h"
#include "daemon/cluster/latest.h"
#include "daemon/cluster/survey.h"
#include "daemon/jobs/history.h"
#include "daemon/jobs/join.h"
#include "daemon/jobs/verdict.h"
#include "daemon/log.h"
#include "proto/error.h"
#include "proto/plan.h"

enum {
    /* Ranks go together, and then one write tells of all, to the few nodes that still listen. */
    NEWS_DELAY_MS = 300,
    CONNECTIONS = 4
};

static LIST_HEAD(, span) spans;

static bool spans_nodes(const Wire__Plan *plan) {
    return plan->local_size < plan->world_size;
}

bool cluster_decides(const Wire__Plan *plan) {
    return kv_is_configured() && spans_nodes(plan) && !plan->lent;
}

seedd_status span_draw_id(uint64_t *id) {
    TRY(join_draw(id));
    *id = *id >> 1 | 1;
    return SEEDD_OK;
}

seedd_status span_allocate_charged(struct user *user, size_t size, void **memory) {
    TRY(user_charge(user, RESOURCE_DESCRIPTORS, CONNECTIONS));
    if ((*memory = calloc(1, size)))
        return SEEDD_OK;
    user_refund(user, RESOURCE_DESCRIPTORS, CONNECTIONS);
    return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory to reach other nodes");
}

void span_free_charged(struct user *user, void *memory) {
    user_refund(user, RESOURCE_DESCRIPTORS, CONNECTIONS);
    free(memory);
}

struct key span_entry_key(const struct span *span) {
    struct key key = key_in_run(span->uid, span->id, "nodes/%07d/", span->first);
    key_append_name(&key, config.node);
    return key;
}

static struct key news_key(const struct span *span, int32_t first) {
    return key_in_run(span->uid, span->id, "news/%07d", first);
}

/* Says that the node is there, unless it has finished, and which of its ranks are not. */
static void tell(struct span *span, bool finished, uint64_t delay_ms) {
    const struct run *run = span->run;
    Wire__Rank *ranks = calloc(run->rank_count, sizeof *ranks);
    Cluster__News news = CLUSTER__NEWS__INIT;
    news.first = span->first;
    news.node = (char *)config.node;
    news.finished = finished;
    news.gone = calloc(run->rank_count, sizeof(Wire__Rank *));
    for (size_t at = 0; ranks && news.gone && at < run->rank_count; at++) {
        const struct rank *rank = run->ranks[at];
        if (rank->state != WIRE__RANK_STATE__RANK_DEAD &&
            rank->state != WIRE__RANK_STATE__RANK_LEFT)
            continue;
        wire__rank__init(news.gone[news.n_gone++] = &ranks[at]);
        ranks[at].rank = rank->number;
        ranks[at].pid = rank->pid;
        ranks[at].state = rank->state;
    }
    Cluster__Entrant entrant = CLUSTER__ENTRANT__INIT;
    struct key key = news_key(span, span->first);
    struct key entry = span_entry_key(span);
    struct transaction telling = {.changes = {{.key = key.text,
                                               .value = news.n_gone ? &news.base : nullptr,
                                               .lease = (int64_t)span->id},
                                              {.key = entry.text,
                                               .value = finished ? nullptr : &entrant.base,
                                               .lease = span->node_lease}},
                                  .delay_ms = delay_ms};
    kv_transact(finished ? nullptr : &span->telling, &telling, nullptr, nullptr);
    free(news.gone);
    free(ranks);
}

static void tell_now(void *span) {
    tell(span, false, 0);
}

static void on_node_lease(void *context) {
    struct span *span = context;
    if (span->admission)
        admission_on_lease(span->admission);
    else
        tell_now(span);
}

void span_hold_node(struct span *span) {
    kv_hold(&span->node_hold, span->node_lease, config.etcd.lost_seconds, on_node_lease, span);
}

static void publish(void *context) {
    struct span *span = context;
    span->published_seed = span->run->record->plan->seed;
    latest_publish(span->uid, span->run->record);
}

/* For a run that ended before the store heard of it, perhaps even before the nodes had met. */
static void publish_ended(const struct span *span) {
    Wire__Span nodes = WIRE__SPAN__INIT;
    Wire__Run record = *span->run->record;
    record.span = &nodes;
    nodes.id = span->id;
    if (nodes.id || span_draw_id(&nodes.id) == SEEDD_OK)
        latest_publish(span->uid, &record);
}

void span_on_published(uint64_t id) {
    struct span *span;
    LIST_FOREACH(span, &spans, all) {
        Wire__Run *record = span->run->record;
        if (span->id != id || !record->span || record->span->published)
            continue;
        record->span->published = true;
        /* Or a restarted daemon would take the place back from a later run. */
        history_save_run(record);
    }
}

const Wire__Run *span_find_live(uid_t uid, const char *job) {
    const Wire__Run *newest = nullptr;
    const struct span *span;
    LIST_FOREACH(span, &spans, all) {
        const Wire__Run *record = span->run->record;
        if (span->uid == uid && record->number > (newest ? newest->number : 0) &&
            strcmp(record->plan->name, job) == 0)
            newest = record;
    }
    return newest;
}

void span_hold_run(struct span *span) {
    bool alone = !spans_nodes(span->run->record->plan);
    kv_hold(&span->run_hold, (int64_t)span->id, config.etcd.keep_seconds, alone ? publish : nullptr,
            span);
}

void span_note_seed(uid_t uid, const char *job, uint64_t seed) {
    struct span *span;
    LIST_FOREACH(span, &spans, all) {
        const Wire__Plan *plan = span->run->record->plan;
        if (span->uid == uid && !span->admission && plan->seed == seed &&
            span->published_seed != seed && strcmp(plan->name, job) == 0)
            publish(span);
    }
}

static const struct entry *find_news(const struct span *span, int32_t first) {
    for (size_t at = 0; at < span->news->count; at++) {
        const Cluster__News *news = span->news->entries[at].value;
        if (!news->question && news->first == first)
            return &span->news->entries[at];
    }
    return nullptr;
}

static void accuse(void *context, const struct snapshot *read) {
    struct span *span = context;
    const Cluster__Roster *roster = snapshot_first(read);
    Cluster__News news = CLUSTER__NEWS__INIT;
    news.first = span->neighbour;
    news.lost = &span->neighbour;
    news.n_lost = 1;
    for (size_t at = 0; roster && at < roster->n_nodes; at++) {
        const Cluster__Node *node = roster->nodes[at];
        if (node->n_ranks > 0 && node->ranks[0] == span->neighbour) {
            news.node = node->name;
            news.lost = node->ranks;
            news.n_lost = node->n_ranks;
        }
    }
    const struct entry *known = find_news(span, span->neighbour);
    struct key entries = key_in_run(span->uid, span->id, "nodes/%07d/", span->neighbour);
    struct key key = news_key(span, span->neighbour);
    /* If a guard fails, a mirror is about to say why. */
    struct transaction accusing = {
        .guards = {{.key = entries.text, .revision = span->neighbour_absent_at},
                   {.key = key.text, .revision = known ? known->revision : 0}},
        .changes = {{.key = key.text, .value = &news.base, .lease = (int64_t)span->id}}};
    kv_transact(&span->accusing, &accusing, nullptr, nullptr);
}

static void accuse_if_absent(struct span *span) {
    kv_cancel(&span->accusing);
    if (!span->neighbour_absent_at)
        return;
    struct key key = key_in_run(span->uid, span->id, "roster");
    kv_transact(&span->accusing,
                &(struct transaction){.read = key.text, .type = &cluster__roster__descriptor},
                accuse, span);
}

static void on_neighbour(void *context, const struct snapshot *entries) {
    struct span *span = context;
    span->neighbour_absent_at = entries->count ? 0 : entries->revision;
    accuse_if_absent(span);
}

/* The next node in the ring that is not known to have gone; this one if there is none. */
static int32_t choose_neighbour(const struct span *span) {
    const Wire__Span *nodes = span->run->record->span;
    size_t own = 0;
    while (own < nodes->n_firsts && nodes->firsts[own] != span->first)
        own++;
    for (size_t step = 1; step < nodes->n_firsts; step++) {
        int32_t first = nodes->firsts[(own + step) % nodes->n_firsts];
        const struct entry *entry = find_news(span, first);
        const Cluster__News *news = entry ? entry->value : nullptr;
        if (!news || !(news->finished || news->n_lost))
            return first;
    }
    return span->first;
}

static void on_news(void *context, const struct snapshot *snapshot) {
    struct span *span = context;
    span->news = snapshot;
    int32_t neighbour = choose_neighbour(span);
    if (neighbour != span->neighbour) {
        span->neighbour = neighbour;
        span->neighbour_absent_at = 0;
        kv_cancel(&span->neighbour_mirror);
        struct key key = key_in_run(span->uid, span->id, "nodes/%07d/", neighbour);
        if (neighbour != span->first)
            kv_mirror(&span->neighbour_mirror, key.text, &cluster__entrant__descriptor,
                      on_neighbour, span);
    }
    accuse_if_absent(span);
    for (size_t at = 0; at < snapshot->count; at++) {
        const struct entry *entry = &snapshot->entries[at];
        const Cluster__News *news = entry->value;
        if (news->question && entry->revision > span->answered)
            survey_answer(span, news->question, entry->revision);
    }
    span->answered = snapshot->revision;
    calls_on_news(span);
}

void span_follow(struct span *span) {
    span->neighbour = span->first;
    span->published_seed = span->run->record->plan->seed;
    struct key key = key_in_run(span->uid, span->id, "news/");
    kv_mirror(&span->news_mirror, key.text, &cluster__news__descriptor, on_news, span);
}

seedd_status span_create(struct run *run) {
    uint64_t lease;
    TRY(span_draw_id(&lease));
    struct span *span;
    TRY(span_allocate_charged(run->user, sizeof *span, (void **)&span));
    *span = (struct span){.run = run,
                          .uid = run->user->uid,
                          .id = run->record->span ? run->record->span->id : 0,
                          .first = run->ranks[0]->number,
                          .node_lease = (int64_t)lease};
    LIST_INSERT_HEAD(&spans, span, all);
    run->span = span;
    return SEEDD_OK;
}

static void log_if_failed(seedd_status status, const struct run *run) {
    if (status != SEEDD_OK)
        log_line("other nodes will not know of job \"%s\": %s", run->record->plan->name,
                 seedd_error_message());
}

void cluster_on_start(struct run *run) {
    if (!kv_is_configured() || run->span)
        return;
    /* Its ranks have their seed, so nothing that follows keeps them waiting. */
    seedd_status status =
        spans_nodes(run->record->plan) ? cluster_join(run, false) : admission_alone(run);
    log_if_failed(status, run);
}

void cluster_on_revival(struct run *run) {
    if (!kv_is_configured() || !run->record->span)
        return;
    log_if_failed(span_create(run), run);
    if (!run->span)
        return;
    span_hold_run(run->span);
    span_hold_node(run->span);
    if (spans_nodes(run->record->plan))
        span_follow(run->span);
}

void cluster_on_rank_change(struct run *run) {
    struct span *span = run->span;
    if (span && span->news_mirror)
        kv_after(&span->telling, NEWS_DELAY_MS, tell_now, span);
}

void cluster_release(struct run *run) {
    struct span *span = run->span;
    if (!span)
        return;
    bool has_ended = run->record->number && run->record->ended;
    if (has_ended && run->record->state != WIRE__RUN_STATE__RUN_FAILED &&
        !(run->record->span && run->record->span->published))
        publish_ended(span);
    if (has_ended && span->news_mirror) {
        tell(span, true, NEWS_DELAY_MS);
        survey_leave_reports(span);
    } else if (has_ended || span->admission) {
        kv_revoke(span->node_lease);
    }
    if (span->admission)
        admission_free(span->admission);
    struct task **tasks[] = {&span->node_hold,        &span->run_hold,    &span->news_mirror,
                             &span->neighbour_mirror, &span->telling,     &span->accusing,
                             &span->answering[0],     &span->answering[1]};
    for (size_t at = 0; at < sizeof tasks / sizeof *tasks; at++)
        kv_cancel(tasks[at]);
    LIST_REMOVE(span, all);
    span_free_charged(run->user, span);
    run->span = nullptr;
}

seedd_status span_check_group(const struct rank *rank, uint32_t axes, bool or_left,
                              const struct entry **source) {
    const struct span *span = rank->run->span;
    const Wire__Plan *plan = rank->run->record->plan;
    int32_t leader = plan_group_member(plan, axes, rank->number, 0);
    seedd_status status = SEEDD_OK;
    for (size_t at = 0; span && span->news && at < span->news->count; at++) {
        const struct entry *entry = &span->news->entries[at];
        const Cluster__News *news = entry->value;
        if (news->first == span->first)
            continue;
        for (size_t lost = 0; lost < news->n_lost; lost++) {
            if (plan_group_member(plan, axes, news->lost[lost], 0) != leader)
                continue;
            *source = entry;
            return verdict_on_lost_node(plan, news->node, news->lost, news->n_lost);
        }
        for (size_t next = 0; next < news->n_gone; next++) {
            const Wire__Rank *gone = news->gone[next];
            bool died = gone->state == WIRE__RANK_STATE__RANK_DEAD;
            if (plan_group_member(plan, axes, gone->rank, 0) != leader ||
                !(died || (or_left && status == SEEDD_OK)))
                continue;
            *source = entry;
            status = verdict_on_gone(plan, gone, news->node);
            /* Others often leave because one has died, so that one is the cause. */
            if (died)
                return status;
        }
    }
    return status;
}

seedd_status cluster_check_group(const struct rank *rank, uint32_t axes) {
    return span_check_group(rank, axes, false, &(const struct entry *){nullptr});
}
