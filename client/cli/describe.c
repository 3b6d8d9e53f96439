#include "client/cli/describe.h"

#include <inttypes.h>

#include "client/cli/output.h"
#include "kernels/dtype.h"
#include "kernels/kind.h"
#include "proto/page.h"
#include "proto/plan.h"

/* A newer daemon may know more states. */
#define STATE_NAME(names, state)                                                                   \
    ((names)[(size_t)(state) < sizeof(names) / sizeof *(names) ? (state) : 0])

static json_t *describe_mesh(const Wire__Plan *plan) {
    json_t *axes = json_array();
    for (size_t at = 0; at < plan->n_mesh; at++)
        json_array_append_new(axes, json_pack("{so si}", "name", output_text(plan->mesh[at]->name),
                                              "size", plan->mesh[at]->size));
    struct text text = {};
    plan_describe_mesh(plan, &text);
    return json_pack("{so so}", "axes", axes, "text", output_text(text.bytes));
}

static json_t *describe_silent(const Wire__Run *run) {
    json_t *nodes = json_array();
    for (size_t at = 0; at < run->n_silent; at++) {
        const Wire__Silent *node = run->silent[at];
        json_array_append_new(nodes, json_pack("{so ss so}", "node", output_text(node->node),
                                               "state", node->lost ? "lost" : "silent", "ranks",
                                               describe_ranks(node->ranks, node->n_ranks)));
    }
    return nodes;
}

json_t *describe_run(const Wire__Run *run) {
    static const char *const states[] = {"unknown", "joining", "running",
                                         "ended",   "aborted", "failed"};
    const Wire__Plan *plan = run->plan;
    bool has_seed =
        run->state != WIRE__RUN_STATE__RUN_JOINING && run->state != WIRE__RUN_STATE__RUN_FAILED;
    json_t *object = json_object();
    json_object_set_new(object, "job", output_text(plan->name));
    json_object_set_new(object, "run", run->number ? output_count(run->number) : json_null());
    json_object_set_new(object, "state", json_string(STATE_NAME(states, run->state)));
    /* Always a string: many JSON readers round numbers above 2^53. */
    json_object_set_new(object, "seed",
                        has_seed ? json_sprintf("%" PRIu64, plan->seed) : json_null());
    json_object_set_new(object, "seed_drawn",
                        has_seed ? json_boolean(!plan->seed_given) : json_null());
    json_object_set_new(object, "world_size", json_integer(plan->world_size));
    json_object_set_new(object, "local_size", json_integer(plan->local_size));
    json_object_set_new(object, "present", json_integer(run->present));
    json_object_set_new(object, "mesh", describe_mesh(plan));
    json_object_set_new(object, "launch", output_text(plan->token));
    json_object_set_new(object, "started", output_time(run->started));
    json_object_set_new(object, "ended", output_time(run->ended));
    json_object_set_new(object, "failure", output_text(run->failure));
    if (run->n_silent > 0)
        json_object_set_new(object, "unheard_nodes", describe_silent(run));
    return object;
}

json_t *describe_draw(const Wire__Draw *draw, const char *stream) {
    if (!draw)
        return json_null();
    const char *dtype = draw->dtype < DTYPE_COUNT ? dtype_name(draw->dtype) : "unknown";
    json_t *shape = json_array();
    struct text text = {};
    text_append(&text, "%s %s[", kind_name(draw->kind), dtype);
    for (size_t at = 0; at < draw->n_shape; at++) {
        json_array_append_new(shape, json_integer(draw->shape[at]));
        text_append(&text, "%s%" PRId64, at ? "," : "", draw->shape[at]);
    }
    text_append(&text, "] at %" PRIu64 "%s%s", draw->offset, *draw->stream ? " of " : "",
                draw->stream);
    return json_pack("{ss ss so so so so}", "kind", kind_name(draw->kind), "dtype", dtype, "shape",
                     shape, "offset", output_count(draw->offset), "stream", output_text(stream),
                     "text", output_text(text.bytes));
}

static json_t *describe_stream(const Wire__Stream *stream, const Wire__Plan *plan) {
    json_t *varies = json_array();
    for (size_t at = 0; at < plan->n_mesh && at < LIMIT_MESH_AXES; at++) {
        if (stream->varies >> at & 1)
            json_array_append_new(varies, output_text(plan->mesh[at]->name));
    }
    return json_pack("{so so so so so so}", "stream", output_text(stream->name), "varies", varies,
                     "offset", output_count(stream->offset), "draws", output_count(stream->draws),
                     "digest", json_sprintf("%016" PRIx64, stream->digest), "last_draw",
                     describe_draw(stream->last_draw, stream->name));
}

static json_t *describe_device(const Wire__Activity *activity) {
    if (activity->draws == 0)
        return json_null();
    return activity->device == PAGE_DEVICE_HOST ? json_string("cpu")
                                                : json_sprintf("cuda:%d", activity->device);
}

json_t *describe_rank(const Wire__Rank *rank, const Wire__Run *run) {
    static const char *const states[] = {"unknown", "joining", "running", "left", "dead"};
    static const Wire__Activity no_activity = WIRE__ACTIVITY__INIT;
    const Wire__Activity *activity = rank->activity ? rank->activity : &no_activity;
    const Wire__Draw *last = activity->last_draw;
    json_t *streams = json_array();
    for (size_t at = 0; at < activity->n_streams; at++)
        json_array_append_new(streams, describe_stream(activity->streams[at], run->plan));

    json_t *object = json_object();
    json_object_set_new(object, "rank", json_integer(rank->rank));
    json_object_set_new(object, "state", json_string(STATE_NAME(states, rank->state)));
    json_object_set_new(object, "node", output_text(rank->node));
    json_object_set_new(object, "pid", rank->pid ? json_integer(rank->pid) : json_null());
    json_object_set_new(object, "replaced", json_boolean(rank->replaced));
    json_object_set_new(object, "waiting_in", output_text(rank->waiting_in));
    json_object_set_new(object, "device", describe_device(activity));
    json_object_set_new(object, "step",
                        rank->activity ? output_count(activity->step) : json_null());
    json_object_set_new(object, "draws",
                        rank->activity ? output_count(activity->draws) : json_null());
    json_object_set_new(object, "mean_rate",
                        output_rate((double)activity->draws,
                                    (double)activity->read_at_ms / 1000 - (double)run->started));
    json_object_set_new(object, "read_at_ms",
                        rank->activity ? json_integer(activity->read_at_ms) : json_null());
    json_object_set_new(object, "last_draw", describe_draw(last, last ? last->stream : ""));
    json_object_set_new(object, "fault", output_text(activity->fault));
    json_object_set_new(object, "stream_count", json_integer(activity->stream_count));
    json_object_set_new(object, "streams", streams);
    return object;
}

json_t *describe_ranks(const int32_t *ranks, size_t count) {
    json_t *list = json_array();
    for (size_t at = 0; at < count; at++)
        json_array_append_new(list, json_integer(ranks[at]));
    struct text text = {};
    text_append_ranks(&text, ranks, count);
    return json_pack("{so ss}", "ranks", list, "text", text.bytes);
}
