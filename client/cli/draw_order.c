#include "client/cli/draw_order.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/draw_numbers.h"
#include "client/generator/generator.h"
#include "kernels/dtype.h"
#include "proto/error.h"
#include "proto/limits.h"
#include "proto/name.h"

#define REFUSE(...) FAIL(SEEDD_ERROR_ARGUMENT, __VA_ARGS__)

enum option_id {
    SEED = PARAMETER_COUNT,
    STREAM,
    LEASE,
    AT,
    STEP,
    OFFSET,
    ENGINE,
    SHAPE,
    SLICE,
    ROWS,
    DTYPE,
    FORMAT,
    OUTPUT,
    ENDLESS,
    OPTION_COUNT
};

static const char *const option_names[OPTION_COUNT] = {
    "--low",  "--high",  "--mean",   "--mean-imaginary", "--std",    "--rate",
    "--p",    "--gain",  "--value",  "--seed",           "--stream", "--lease",
    "--at",   "--step",  "--offset", "--engine",         "--shape",  "--slice",
    "--rows", "--dtype", "--format", "--output",         "--endless"};

/* `given` gets each option's text. */
static seedd_status collect(struct invocation *invocation, char *given[OPTION_COUNT]) {
    enum {
        FIRST_CODE = 256
    };
    static const struct option common[] = {COMMON_OPTIONS};
    struct option options[OPTION_COUNT + sizeof common / sizeof *common];
    for (int id = 0; id < OPTION_COUNT; id++)
        options[id] =
            (struct option){option_names[id] + 2, id != ENDLESS, nullptr, FIRST_CODE + id};
    memcpy(options + OPTION_COUNT, common, sizeof common);
    for (int code; (code = invocation_getopt(invocation, "ho:", options)) != -1;) {
        int id = code == 'o' ? OUTPUT : code - FIRST_CODE;
        if (given[id])
            return REFUSE("%s is given twice", option_names[id]);
        given[id] = id == ENDLESS ? "" : optarg;
    }
    return SEEDD_OK;
}

/* Ignoring case, and the difference between - and _. */
static bool is_word(const char *text, const char *word) {
    for (; *word; text++, word++) {
        if (tolower((unsigned char)*text) != *word && !(*text == '-' && *word == '_'))
            return false;
    }
    return !*text;
}

static seedd_status read_kind(struct order *order, int count, char **words, char *const *given) {
    if (count == 0)
        return REFUSE("name a kind of draw, such as normal");
    if (count > 1)
        return REFUSE("\"%s\" is one word too many: quote a value that has spaces", words[1]);
    const struct kind *kind = draw_kinds;
    while (kind->name && !is_word(words[0], kind->name))
        kind++;
    if (!kind->name)
        return REFUSE("\"%s\" is no kind of draw: --help lists them", words[0]);
    order->kind = kind;
    for (int id = 0; id < PARAMETER_COUNT; id++) {
        const char *option = option_names[id];
        const char *text = given[id] ? given[id] : kind->defaults[id];
        union number *number = &order->parameters[id];
        if (given[id] && !kind->defaults[id])
            return REFUSE("%s takes no %s", kind->name, option);
        if (text && !*text)
            return REFUSE("%s needs %s", kind->name, option);
        if (text)
            TRY(kind->whole_parameters ? read_signed(option, text, &number->whole)
                                       : read_real(option, text, &number->real));
    }
    return SEEDD_OK;
}

static seedd_status read_dtype(const char *text, seedd_dtype *dtype) {
    static const char *const long_names[DTYPE_COUNT] = {
        [SEEDD_F32] = "float32",   [SEEDD_F64] = "float64",      [SEEDD_F16] = "float16",
        [SEEDD_BF16] = "bfloat16", [SEEDD_COMPLEX64] = "cfloat", [SEEDD_COMPLEX128] = "cdouble",
        [SEEDD_I32] = "int32",     [SEEDD_I64] = "int64",        [SEEDD_U8] = "uint8",
        [SEEDD_I16] = "int16"};
    const char *dot = strrchr(text, '.'); /* as in torch.float32 */
    const char *name = dot ? dot + 1 : text;
    for (*dtype = 0; (int)*dtype < DTYPE_COUNT; ++*dtype) {
        if (is_word(name, dtype_name(*dtype)) || is_word(name, long_names[*dtype]))
            return SEEDD_OK;
    }
    return REFUSE("--dtype: \"%s\" is unknown: --help lists the types", text);
}

static seedd_status read_coordinates(char *text, struct key_axis *axes, size_t *count) {
    for (char *rest = list_begin(text), *item; (item = list_next(&rest)); ++*count) {
        char *equals = strrchr(item, '=');
        if (!equals)
            return REFUSE("--at: \"%s\" is not AXIS=COORDINATE", item);
        if (*count == LIMIT_MESH_AXES)
            return REFUSE("--at: a mesh has at most %d axes", LIMIT_MESH_AXES);
        *equals = '\0';
        struct key_axis *axis = &axes[*count];
        axis->name = trimmed(item);
        TRY(name_check(axis->name, "axis"));
        TRY(read_unsigned("--at", equals + 1, &axis->coordinate));
        for (const struct key_axis *earlier = axes; earlier < axis; earlier++) {
            if (strcmp(earlier->name, axis->name) == 0)
                return REFUSE("--at names the axis \"%s\" twice", axis->name);
        }
    }
    return SEEDD_OK;
}

static seedd_status read_offset(char *const *given, uint64_t *offset) {
    if (given[OFFSET])
        TRY(read_unsigned("--offset", given[OFFSET], offset));
    if (!given[STEP])
        return SEEDD_OK;
    uint64_t step = 0;
    TRY(read_unsigned("--step", given[STEP], &step));
    if (step > UINT64_MAX / SEEDD_OFFSETS_PER_STEP || *offset >= SEEDD_OFFSETS_PER_STEP)
        return REFUSE("--step must be below 2^40, and --offset with it below 2^24");
    *offset += step * SEEDD_OFFSETS_PER_STEP;
    return SEEDD_OK;
}

static seedd_status refuse_any(char *const *given, const char *reason, const int *ids) {
    for (; *ids != OPTION_COUNT; ids++) {
        if (given[*ids])
            return REFUSE("%s does not go with %s", option_names[*ids], reason);
    }
    return SEEDD_OK;
}

#define REFUSE_ANY(reason, ...) refuse_any(given, reason, (const int[]){__VA_ARGS__, OPTION_COUNT})

static seedd_status read_generator(struct order *order, char *const *given) {
    uint64_t seed = 0;
    if (!given[SEED])
        return REFUSE("--seed is needed");
    TRY(read_unsigned("--seed", given[SEED], &seed));
    if (given[ENGINE] && is_word(given[ENGINE], "torch_cpu")) {
        TRY(REFUSE_ANY("the sequential torch-cpu engine", STREAM, LEASE, AT, STEP, OFFSET, SLICE,
                       ROWS));
        return seedd_generator_create_torch(seed, &order->generator);
    }
    if (given[ENGINE] && !is_word(given[ENGINE], "philox"))
        return REFUSE("--engine: \"%s\" is neither philox nor torch-cpu", given[ENGINE]);
    TRY(read_offset(given, &order->offset));
    if (given[LEASE]) {
        TRY(REFUSE_ANY("--lease", STREAM, AT, STEP));
        return generator_create_lease(seed, given[LEASE], 0, UINT64_MAX, &order->generator);
    }
    struct key_axis axes[LIMIT_MESH_AXES] = {};
    size_t axis_count = 0;
    if (given[AT])
        TRY(read_coordinates(given[AT], axes, &axis_count));
    return generator_create_at(seed, given[STREAM], axes, axis_count, &order->generator);
}

static seedd_status read_output(struct order *order, char *const *given, bool json) {
    static const char *const names[FORMAT_COUNT] = {"text", "json", "npy", "raw"};
    order->endless = given[ENDLESS];
    order->path = given[OUTPUT] && strcmp(given[OUTPUT], "-") != 0 ? given[OUTPUT] : nullptr;
    const char *suffix = order->path ? strrchr(order->path, '.') : nullptr;
    if (json) {
        TRY(REFUSE_ANY("--json", FORMAT));
        order->format = FORMAT_JSON;
    } else if (given[FORMAT]) {
        while (!is_word(given[FORMAT], names[order->format])) {
            if (++order->format == FORMAT_COUNT)
                return REFUSE("--format: \"%s\" is not text, json, npy or raw", given[FORMAT]);
        }
    } else if (order->endless) {
        order->format = FORMAT_RAW;
    } else if (suffix && is_word(suffix, ".npy")) {
        order->format = FORMAT_NPY;
    }
    if (order->endless && (order->path || order->format == FORMAT_NPY))
        return REFUSE("--endless writes only to standard output, and no .npy");
    return SEEDD_OK;
}

seedd_status order_read(struct order *order, struct invocation *invocation) {
    *order = (struct order){};
    char *given[OPTION_COUNT] = {};
    TRY(collect(invocation, given));
    TRY(read_kind(order, invocation->count - optind, invocation->words + optind, given));
    order->dtype = order->kind->dtype;
    if (given[DTYPE])
        TRY(read_dtype(given[DTYPE], &order->dtype));
    TRY(read_generator(order, given));
    TRY(read_output(order, given, invocation->json));
    if (!given[SHAPE] && !order->endless)
        return REFUSE("--shape is needed");
    char longest[] = "2^62";
    return box_read(&order->box, given[SHAPE] ? given[SHAPE] : longest, given[SLICE], given[ROWS]);
}

void order_free(struct order *order) {
    seedd_generator_close(order->generator);
    free(order->box.rows);
}
