#include "daemon/cluster/tally.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/jobs/report.h"
#include "proto/error.h"
#include "proto/message.h"

static seedd_status no_memory(void) {
    return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory for the report");
}

/* Moves messages to the end of another list, as far as `*room` bytes go. */
static seedd_status take(void ***list, size_t *count, void **from, size_t *from_count,
                         int64_t *room) {
    void **longer = reallocarray(*list, *count + *from_count + 1, sizeof(void *));
    if (!longer)
        return no_memory();
    *list = longer;
    for (size_t at = 0; at < *from_count; at++) {
        if ((*room -= (int64_t)protobuf_c_message_get_packed_size(from[at]) + 4) >= 0)
            longer[(*count)++] = from[at];
        else
            message_free(from[at]);
    }
    *from_count = 0;
    return SEEDD_OK;
}

static seedd_status read_pieces(struct user *user, Wire__Show show, bool traces, int64_t *room,
                                Cluster__Report *report) {
    seedd_status status = SEEDD_OK;
    do {
        Wire__Reply *reply;
        TRY(report_piece(user, &show, traces, &reply));
        if (traces)
            status = take((void ***)&report->traces, &report->n_traces,
                          (void **)reply->traced->traces, &reply->traced->n_traces, room);
        else
            status = take((void ***)&report->ranks, &report->n_ranks, (void **)reply->shown->ranks,
                          &reply->shown->n_ranks, room);
        show.first_rank = traces ? reply->traced->next_rank : reply->shown->next_rank;
        show.first_part = traces ? reply->traced->next_part : 0;
        message_free(reply);
    } while (status == SEEDD_OK && *room >= 0 && (show.first_rank || show.first_part));
    return status;
}

seedd_status tally_own(struct user *user, const Wire__Run *record, bool traces,
                       Cluster__Report **report) {
    int64_t share = LIMIT_REPLY_BYTES / 2 / (int64_t)(record->span->n_firsts + 1);
    Wire__Show show = WIRE__SHOW__INIT;
    show.number = record->number;
    for (;; show.brief = true) {
        int64_t room = share < KV_MOST_BYTES ? share : KV_MOST_BYTES;
        *report = message_copy(&((Cluster__Report)CLUSTER__REPORT__INIT).base);
        seedd_status status =
            *report ? read_pieces(user, show, traces, &room, *report) : no_memory();
        /* Every rank without its streams is of more use than a few with them. */
        if (status == SEEDD_OK && (room >= 0 || traces || show.brief))
            return SEEDD_OK;
        message_free(*report);
        *report = nullptr;
        TRY(status);
    }
}

static int by_first(const void *first, const void *entry) {
    return *(const int32_t *)first -
           ((const Cluster__Report *)((const struct entry *)entry)->value)->first;
}

static bool is_lost(const struct sources *sources, const Cluster__Node *node) {
    for (size_t at = 0; sources->news && node->n_ranks && at < sources->news->count; at++) {
        const Cluster__News *news = sources->news->entries[at].value;
        if (news->n_lost && news->first == node->ranks[0])
            return true;
    }
    return false;
}

static const Cluster__Report *find_report(const struct sources *sources,
                                          const Cluster__Node *node) {
    const struct snapshot *reports = sources->reports;
    if (!reports || !reports->count || !node->n_ranks)
        return nullptr;
    const struct entry *entry =
        bsearch(node->ranks, reports->entries, reports->count, sizeof *entry, by_first);
    const Cluster__Report *report = entry ? entry->value : nullptr;
    /* A node may answer before it has taken back the news of its loss, on which calls still fail.
     */
    int64_t least = sources->asked_at && !is_lost(sources, node) ? sources->asked_at : INT64_MAX;
    return report && report->answers >= least ? report : nullptr;
}

bool tally_is_complete(const struct sources *sources) {
    const Cluster__Roster *roster = snapshot_first(sources->roster);
    for (size_t at = 0; at < roster->n_nodes; at++) {
        if (!find_report(sources, roster->nodes[at]) && !is_lost(sources, roster->nodes[at]))
            return false;
    }
    return true;
}

/* The lists borrow from the reports. */
struct whole {
    Wire__Shown shown;
    Wire__Traced traced;
    Wire__Rank *ranks;
    Wire__Silent *silent;
};

static void add_ranks(struct whole *whole, const Cluster__Node *node,
                      const Cluster__Report *report) {
    size_t next = 0;
    for (size_t at = 0; at < node->n_ranks; at++) {
        Wire__Rank *rank = whole->shown.ranks[whole->shown.n_ranks] =
            &whole->ranks[whole->shown.n_ranks];
        whole->shown.n_ranks++;
        wire__rank__init(rank);
        if (report && next < report->n_ranks && report->ranks[next]->rank == node->ranks[at])
            *rank = *report->ranks[next++];
        rank->rank = node->ranks[at];
        rank->node = node->name;
    }
}

static void add_silent(struct whole *whole, Wire__Run *run, const Cluster__Node *node, bool lost) {
    Wire__Silent *silent = run->silent[run->n_silent] = &whole->silent[run->n_silent];
    run->n_silent++;
    wire__silent__init(silent);
    silent->node = node->name;
    silent->ranks = node->ranks;
    silent->n_ranks = node->n_ranks;
    silent->lost = lost;
}

static int by_rank(const void *left, const void *right) {
    return (*(Wire__Rank *const *)left)->rank - (*(Wire__Rank *const *)right)->rank;
}

static void judge_state(Wire__Run *run, const Wire__Shown *shown) {
    bool has[WIRE__RANK_STATE__RANK_DEAD + 1] = {};
    run->present = 0;
    for (size_t at = 0; at < shown->n_ranks; at++) {
        unsigned state = shown->ranks[at]->state;
        has[state < sizeof has ? state : WIRE__RANK_STATE__RANK_UNKNOWN] = true;
        run->present += state == WIRE__RANK_STATE__RANK_RUNNING;
    }
    run->state = run->present                          ? WIRE__RUN_STATE__RUN_RUNNING
                 : has[WIRE__RANK_STATE__RANK_UNKNOWN] ? WIRE__RUN_STATE__RUN_UNKNOWN
                 : has[WIRE__RANK_STATE__RANK_DEAD]    ? WIRE__RUN_STATE__RUN_ABORTED
                                                       : WIRE__RUN_STATE__RUN_ENDED;
    if (run->present)
        run->ended = 0;
}

static seedd_status reply_whole(struct peer *peer, Wire__Run run, bool traces,
                                const struct sources *sources, struct whole *whole) {
    const Cluster__Roster *roster = snapshot_first(sources->roster);
    size_t rank_count = 1, trace_count = 1;
    for (size_t at = 0; at < roster->n_nodes; at++) {
        const Cluster__Report *report = find_report(sources, roster->nodes[at]);
        rank_count += roster->nodes[at]->n_ranks;
        trace_count += report ? report->n_traces : 0;
    }
    whole->ranks = calloc(rank_count, sizeof *whole->ranks);
    whole->shown.ranks = calloc(rank_count, sizeof(Wire__Rank *));
    whole->traced.traces = calloc(trace_count, sizeof(Wire__Trace *));
    whole->silent = calloc(roster->n_nodes + 1, sizeof *whole->silent + sizeof(Wire__Silent *));
    if (!whole->ranks || !whole->shown.ranks || !whole->traced.traces || !whole->silent)
        return no_memory();
    run.silent = (Wire__Silent **)(whole->silent + roster->n_nodes);
    run.n_silent = 0;
    for (size_t at = 0; at < roster->n_nodes; at++) {
        const Cluster__Node *node = roster->nodes[at];
        const Cluster__Report *report = find_report(sources, node);
        add_ranks(whole, node, report);
        if (!report)
            add_silent(whole, &run, node, is_lost(sources, node));
        for (size_t next = 0; report && next < report->n_traces; next++)
            whole->traced.traces[whole->traced.n_traces++] = report->traces[next];
    }
    qsort(whole->shown.ranks, whole->shown.n_ranks, sizeof(Wire__Rank *), by_rank);
    if (!traces)
        judge_state(&run, &whole->shown);
    whole->shown.run = whole->traced.run = &run;
    peer_reply(peer,
               traces ? REPLY(TRACED, traced, &whole->traced) : REPLY(SHOWN, shown, &whole->shown),
               nullptr);
    whole->shown.run = whole->traced.run = nullptr;
    return SEEDD_OK;
}

seedd_status tally_reply(struct peer *peer, const Wire__Run *record, bool traces,
                         const struct sources *sources) {
    struct whole whole = {.shown = WIRE__SHOWN__INIT, .traced = WIRE__TRACED__INIT};
    Wire__Reply *here = nullptr;
    if (record->number) {
        Wire__Show show = WIRE__SHOW__INIT;
        show.number = record->number;
        show.brief = true;
        TRY(report_piece(peer->user, &show, false, &here));
        record = here->shown->run;
        whole.shown.waits = here->shown->waits;
        whole.shown.n_waits = here->shown->n_waits;
    }
    seedd_status status = reply_whole(peer, *record, traces, sources, &whole);
    free(whole.silent);
    free(whole.traced.traces);
    free(whole.shown.ranks);
    free(whole.ranks);
    message_free(here);
    return status;
}
