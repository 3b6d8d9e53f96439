#include "daemon/cluster/survey.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/cluster/latest.h"
#include "daemon/cluster/tally.h"
#include "daemon/jobs/history.h"
#include "daemon/jobs/report.h"
#include "daemon/log.h"
#include "proto/error.h"
#include "proto/message.h"
#include "proto/name.h"

struct survey {
    LIST_ENTRY(survey) all;
    struct peer *peer;
    Wire__Show *show;
    bool traces;
    Wire__Run *record; /* its number is 0 if it has no rank on this node */
    struct sources sources;
    struct task *asking, *roster_mirror, *news_mirror, *reports_mirror, *deadline;
};

static LIST_HEAD(, survey) surveys;

static const char *kind(bool traces) {
    return traces ? "traces" : "ranks";
}

static void send_report(const struct span *span, struct task **slot, bool traces, int64_t answers) {
    Cluster__Report *report;
    if (tally_own(span->run->user, span->run->record, traces, &report) != SEEDD_OK) {
        log_line("cannot report to other nodes: %s", seedd_error_message());
        return;
    }
    report->first = span->first;
    report->answers = answers;
    struct key key = key_in_run(span->uid, span->id, "reports/%s/%07d", kind(traces), span->first);
    kv_transact(
        slot,
        &(struct transaction){
            .changes = {{.key = key.text, .value = &report->base, .lease = (int64_t)span->id}}},
        nullptr, nullptr);
    message_free(report);
}

void survey_answer(struct span *span, const Cluster__Question *question, int64_t revision) {
    send_report(span, &span->answering[question->traces], question->traces, revision);
}

void survey_leave_reports(const struct span *span) {
    send_report(span, nullptr, false, INT64_MAX);
    send_report(span, nullptr, true, INT64_MAX);
}

static void destroy(struct survey *survey) {
    struct task **tasks[] = {&survey->asking, &survey->roster_mirror, &survey->news_mirror,
                             &survey->reports_mirror, &survey->deadline};
    for (size_t at = 0; at < sizeof tasks / sizeof *tasks; at++)
        kv_cancel(tasks[at]);
    LIST_REMOVE(survey, all);
    message_free(survey->show);
    message_free(survey->record);
    span_free_charged(survey->peer->user, survey);
}

void survey_on_close(const struct peer *peer) {
    struct survey *survey;
    LIST_FOREACH(survey, &surveys, all) {
        if (survey->peer == peer) {
            destroy(survey);
            return;
        }
    }
}

static seedd_status answer_locally(struct peer *peer, const Wire__Show *show, bool traces) {
    Wire__Reply *reply;
    TRY(report_piece(peer->user, show, traces, &reply));
    peer_reply(peer, reply, nullptr);
    message_free(reply);
    return SEEDD_OK;
}

static void finish(void *context) {
    struct survey *survey = context;
    const struct snapshot *roster = survey->sources.roster;
    seedd_status status;
    if (roster && roster->count)
        status = tally_reply(survey->peer, survey->record, survey->traces, &survey->sources);
    else
        status = answer_locally(survey->peer, survey->show, survey->traces);
    if (status == SEEDD_ERROR_NOT_FOUND && !survey->deadline)
        status = kv_blame("looking for the job on other nodes");
    if (status != SEEDD_OK)
        peer_fail(survey->peer, status, seedd_error_message());
    destroy(survey);
}

static void finish_if_heard(struct survey *survey) {
    if (survey->sources.asked_at && survey->sources.news && survey->sources.reports &&
        tally_is_complete(&survey->sources))
        finish(survey);
}

static void on_news(void *context, const struct snapshot *news) {
    ((struct survey *)context)->sources.news = news;
    finish_if_heard(context);
}

static void on_reports(void *context, const struct snapshot *reports) {
    ((struct survey *)context)->sources.reports = reports;
    finish_if_heard(context);
}

static void on_asked(void *context, const struct snapshot *written) {
    ((struct survey *)context)->sources.asked_at = written->revision;
    finish_if_heard(context);
}

static void on_roster(void *context, const struct snapshot *roster) {
    struct survey *survey = context;
    survey->sources.roster = roster;
    if (!roster->count) {
        finish(survey);
        return;
    }
    if (survey->news_mirror)
        return;
    uid_t uid = survey->peer->user->uid;
    uint64_t id = survey->record->span->id;
    struct key key = key_in_run(uid, id, "news/");
    kv_mirror(&survey->news_mirror, key.text, &cluster__news__descriptor, on_news, survey);
    Cluster__Question question = CLUSTER__QUESTION__INIT;
    question.traces = survey->traces;
    Cluster__News news = CLUSTER__NEWS__INIT;
    news.question = &question;
    key_append(&key, "%s", kind(survey->traces));
    kv_transact(&survey->asking,
                &(struct transaction){
                    .changes = {{.key = key.text, .value = &news.base, .lease = (int64_t)id}}},
                on_asked, survey);
    key = key_in_run(uid, id, "reports/%s/", kind(survey->traces));
    kv_mirror(&survey->reports_mirror, key.text, &cluster__report__descriptor, on_reports, survey);
}

static bool has_other_nodes(const Wire__Run *record) {
    return record && record->span && record->span->n_firsts > 1;
}

static void ask_nodes(struct survey *survey) {
    if (!has_other_nodes(survey->record)) {
        finish(survey);
        return;
    }
    struct key key = key_in_run(survey->peer->user->uid, survey->record->span->id, "roster");
    kv_mirror(&survey->roster_mirror, key.text, &cluster__roster__descriptor, on_roster, survey);
}

/* A join that failed has no place in the store's order of runs, so there the clocks must do. */
static bool is_later(const Wire__Run *latest, const Wire__Run *own) {
    if (!latest || !latest->plan || !latest->span)
        return false;
    if (!own)
        return true;
    return own->span ? latest->span->id != own->span->id : latest->started > own->started;
}

static void on_latest(void *context, const struct snapshot *read) {
    struct survey *survey = context;
    const Wire__Run *latest = snapshot_first(read);
    if (is_later(latest, survey->record)) {
        message_free(survey->record);
        if ((survey->record = message_copy(&latest->base)))
            survey->record->number = 0;
    }
    ask_nodes(survey);
}

static bool is_here(const struct user *user, const char *job) {
    const struct run *run;
    LIST_FOREACH(run, &user->runs, of_user) {
        if (strcmp(run->record->plan->name, job) == 0)
            return true;
    }
    return false;
}

seedd_status survey_request(struct peer *peer, const Wire__Show *show, bool traces) {
    bool names_job = name_check(show->name, "job") == SEEDD_OK;
    if (!kv_is_configured() || show->only_here || show->first_rank || show->first_part ||
        !(names_job || show->number) || report_find_joining(peer->user, show))
        return answer_locally(peer, show, traces);
    Wire__Run *record;
    TRY(history_find_name(peer->user->uid, show->name, show->number, &record));
    bool may_be_elsewhere = !show->number && !is_here(peer->user, show->name);
    if (!may_be_elsewhere && !has_other_nodes(record)) {
        message_free(record);
        return answer_locally(peer, show, traces);
    }
    struct survey *survey;
    seedd_status status = span_allocate_charged(peer->user, sizeof *survey, (void **)&survey);
    if (status != SEEDD_OK) {
        message_free(record);
        return status;
    }
    *survey = (struct survey){
        .peer = peer, .show = message_copy(&show->base), .traces = traces, .record = record};
    LIST_INSERT_HEAD(&surveys, survey, all);
    if (!survey->show) {
        destroy(survey);
        return SEEDD_ERROR_MEMORY;
    }
    kv_after(&survey->deadline, KV_GRACE_MS, finish, survey);
    if (!may_be_elsewhere) {
        ask_nodes(survey);
        return SEEDD_OK;
    }
    struct latest_keys keys = latest_keys(peer->user->uid, show->name);
    kv_transact(&survey->asking,
                &(struct transaction){.read = keys.record.text, .type = &wire__run__descriptor},
                on_latest, survey);
    return SEEDD_OK;
}
