/* A layout is all that one rank holds: a box of each tensor, and the ties. Ranks with the same
 * layout are treated as one, so the work does not grow with the number of replicas. */
#include "client/broadcast/pieces.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "client/broadcast/packing.h"
#include "client/broadcast/variants.h"

struct box {
    int64_t origin[SEEDD_MAX_DIMS];
    int64_t shape[SEEDD_MAX_DIMS];
    uint64_t bytes;
    uint32_t tied_to;
    uint64_t overlap;
    int32_t layout;
    int32_t rank; /* the first that holds it */
};

struct search {
    const struct call *call;
    const struct manifest *manifest;
    struct pieces *pieces;
    struct variants layouts;
    struct unpacker *readers; /* one for each layout */
    struct box *boxes;        /* of one tensor */
    struct team *key;         /* with room for every layout */
};

static void describe_layout(const struct manifest *manifest, struct packer *packer) {
    for (uint32_t i = 0; i < manifest->count; i++) {
        const struct tensor_entry *entry = &manifest->entries[i];
        pack_number(packer, i - entry->tied_to);
        pack_number(packer, entry->overlap);
        for (int axis = 0; axis < entry->given->tensor.ndim; axis++) {
            pack_number(packer, (uint64_t)entry_origin(entry, axis));
            pack_number(packer, (uint64_t)entry->given->tensor.shape[axis]);
        }
    }
}

/* Reads each layout's box of tensor `index`, and returns how many are not empty. */
static size_t read_boxes(struct search *search, uint32_t index) {
    const struct tensor_entry *entry = &search->manifest->entries[index];
    size_t count = 0;
    for (int32_t layout = 0; layout < search->layouts.count; layout++) {
        struct unpacker *reader = &search->readers[layout];
        struct box box = {.bytes = (uint64_t)entry->view.element_bytes,
                          .layout = layout,
                          .rank = call_rank(search->call, search->layouts.list[layout].holder)};
        box.tied_to = index - (uint32_t)(unpack_number(reader) % (index + 1));
        box.overlap = unpack_number(reader);
        for (int axis = 0; axis < entry->given->tensor.ndim; axis++) {
            box.origin[axis] = (int64_t)unpack_number(reader);
            box.shape[axis] = (int64_t)unpack_number(reader);
            box.bytes *= (uint64_t)box.shape[axis];
        }
        if (box.bytes > 0)
            search->boxes[count++] = box;
    }
    return count;
}

static int compare_places(const struct box *a, const struct box *b) {
    for (int axis = 0; axis < SEEDD_MAX_DIMS; axis++) {
        if (a->origin[axis] != b->origin[axis])
            return a->origin[axis] < b->origin[axis] ? -1 : 1;
    }
    return memcmp(a->shape, b->shape, sizeof a->shape);
}

static int compare_boxes(const void *a, const void *b) {
    int order = compare_places(a, b);
    return order ? order : ((const struct box *)a)->layout - ((const struct box *)b)->layout;
}

static seedd_status check_ties(const struct search *search, uint32_t index, size_t count) {
    const struct tensor_entry *entries = search->manifest->entries;
    for (const struct box *box = search->boxes + 1; box < search->boxes + count; box++) {
        const struct box *tied = box->tied_to < box[-1].tied_to ? box : box - 1;
        const struct box *loose = tied == box ? box - 1 : box;
        if (tied->tied_to != loose->tied_to)
            return FAIL(SEEDD_ERROR_MISMATCH,
                        "tensor \"%s\" is tied to \"%s\" on rank %d but not on rank %d",
                        entries[index].given->name, entries[tied->tied_to].given->name, tied->rank,
                        loose->rank);
        if (box->overlap != box[-1].overlap && compare_places(box, box - 1) == 0)
            return FAIL(SEEDD_ERROR_MISMATCH,
                        "tensor \"%s\" shares memory with other tensors in one way on rank %d and "
                        "in another on rank %d",
                        entries[index].given->name, box->rank, box[-1].rank);
    }
    return SEEDD_OK;
}

static bool boxes_meet_on(const struct box *a, const struct box *b, int axis) {
    return a->origin[axis] - b->origin[axis] < b->shape[axis] &&
           b->origin[axis] - a->origin[axis] < a->shape[axis];
}

static bool boxes_meet(const struct box *a, const struct box *b, int32_t ndim) {
    bool meet = true;
    for (int axis = 0; axis < ndim; axis++)
        meet &= boxes_meet_on(a, b, axis);
    return meet;
}

/* The boxes are distinct, and sorted along the first axis on which their origins differ. */
static seedd_status check_disjoint(const struct tensor_entry *entry, const struct box *boxes,
                                   size_t count) {
    int32_t ndim = entry->given->tensor.ndim;
    const struct box *end = boxes + count;
    int axis = 0;
    while (axis < ndim - 1 && boxes->origin[axis] == end[-1].origin[axis])
        axis++;
    for (const struct box *a = boxes; a < end; a++) {
        for (const struct box *b = a + 1; b < end && boxes_meet_on(a, b, axis); b++) {
            if (boxes_meet(a, b, ndim))
                return FAIL(SEEDD_ERROR_MISMATCH,
                            "shards of tensor \"%s\" overlap but are not the same: rank %d holds "
                            "%s at %s, and rank %d holds %s at %s",
                            entry->given->name, a->rank, axes_text(a->shape, ndim).text,
                            axes_text(a->origin, ndim).text, b->rank,
                            axes_text(b->shape, ndim).text, axes_text(b->origin, ndim).text);
        }
    }
    return SEEDD_OK;
}

static int compare_teams(const void *left, const void *right) {
    const struct team *a = left;
    const struct team *b = right;
    if (a->layout_count != b->layout_count)
        return a->layout_count - b->layout_count;
    return memcmp(a->layouts, b->layouts, (size_t)a->layout_count * sizeof *a->layouts);
}

static int compare_numbers(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

/* Counts the positions whose layout is one of the team's, and lists them if it has the room. */
static void enrol(const struct search *search, struct team *team) {
    const struct group *group = &search->call->group;
    team->size = 0;
    for (int32_t position = 0; position < group->size; position++) {
        if (!bsearch(&search->layouts.of_position[position], team->layouts,
                     (size_t)team->layout_count, sizeof *team->layouts, compare_numbers))
            continue;
        if (team->members)
            team->members[team->size] = position;
        team->size++;
        team->mine |= position == group->position;
    }
}

static const struct team *find_team(struct search *search, const struct box *boxes, size_t count) {
    struct team *key = search->key;
    *key = (struct team){.number = search->pieces->team_count, .layout_count = (int32_t)count};
    for (size_t i = 0; i < count; i++)
        key->layouts[i] = boxes[i].layout;
    struct team **known = tfind(key, &search->pieces->teams, compare_teams);
    if (known)
        return *known;
    enrol(search, key);
    size_t key_size = sizeof *key + count * sizeof *key->layouts;
    struct team *team = malloc(key_size + (size_t)key->size * sizeof *team->members);
    if (!team)
        return nullptr;
    memcpy(team, key, key_size);
    team->members = team->layouts + count;
    enrol(search, team);
    if (!tsearch(team, &search->pieces->teams, compare_teams)) {
        free(team);
        return nullptr;
    }
    search->pieces->team_count++;
    return team;
}

static seedd_status add_piece(struct search *search, const struct tensor_entry *entry,
                              const struct box *boxes, size_t count) {
    const struct team *team = find_team(search, boxes, count);
    if (!team)
        return OUT_OF_MEMORY();
    if (team->size < 2)
        return SEEDD_OK;
    struct pieces *pieces = search->pieces;
    if (pieces->count == pieces->capacity) {
        size_t capacity = 2 * pieces->capacity + search->manifest->count;
        struct piece *grown = reallocarray(pieces->list, capacity, sizeof *grown);
        if (!grown)
            return OUT_OF_MEMORY();
        pieces->list = grown;
        pieces->capacity = capacity;
    }
    pieces->list[pieces->count++] =
        (struct piece){.entry = entry, .team = team, .bytes = boxes->bytes};
    return SEEDD_OK;
}

static seedd_status add_tensor(struct search *search, uint32_t index) {
    const struct tensor_entry *entry = &search->manifest->entries[index];
    struct box *boxes = search->boxes;
    size_t count = read_boxes(search, index);
    if (count == 0)
        return SEEDD_OK;
    qsort(boxes, count, sizeof *boxes, compare_boxes);
    TRY(check_ties(search, index, count));
    size_t distinct = 0;
    for (size_t first = 0, end = 1; first < count; first = end++) {
        while (end < count && compare_places(&boxes[first], &boxes[end]) == 0)
            end++;
        if (boxes[first].tied_to == index)
            TRY(add_piece(search, entry, &boxes[first], end - first));
        boxes[distinct++] = boxes[first];
    }
    return check_disjoint(entry, boxes, distinct);
}

static seedd_status add_tensors(struct search *search, const struct packer *packer,
                                struct call *call) {
    if (packer->failed)
        return OUT_OF_MEMORY();
    TRY(variants_gather(call, (struct exchange_part){packer->data, packer->size}, INT32_MAX,
                        &search->layouts));
    size_t count = (size_t)search->layouts.count;
    search->readers = calloc(count, sizeof *search->readers);
    search->boxes = calloc(count, sizeof *search->boxes);
    search->key = malloc(sizeof *search->key + count * sizeof *search->key->layouts);
    if (!search->readers || !search->boxes || !search->key)
        return OUT_OF_MEMORY();
    for (size_t i = 0; i < count; i++) {
        const struct variant *layout = &search->layouts.list[i];
        search->readers[i] = (struct unpacker){layout->data, layout->data + layout->size};
    }
    for (uint32_t index = 0; index < search->manifest->count; index++)
        TRY(add_tensor(search, index));
    return SEEDD_OK;
}

seedd_status pieces_find(struct call *call, const struct manifest *manifest,
                         struct pieces *pieces) {
    if (manifest->count == 0)
        return SEEDD_OK;
    struct packer packer = {};
    describe_layout(manifest, &packer);
    struct search search = {.call = call, .manifest = manifest, .pieces = pieces};
    seedd_status status = add_tensors(&search, &packer, call);
    free(search.key);
    free(search.boxes);
    free(search.readers);
    variants_release(&search.layouts);
    free(packer.data);
    return status;
}

void pieces_release(struct pieces *pieces) {
    tdestroy(pieces->teams, free);
    free(pieces->list);
}
