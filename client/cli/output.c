#include "client/cli/output.h"

#include <ctype.h>
#include <inttypes.h>
#include <libsmartcols/libsmartcols.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "proto/text.h"

json_t *output_text(const char *text) {
    json_t *value = *text ? json_string(text) : json_null();
    if (value)
        return value;
    struct text escaped = {};
    text_append_escaped(&escaped, text);
    return json_string(escaped.bytes);
}

json_t *output_count(uint64_t count) {
    return count <= INT64_MAX ? json_integer((json_int_t)count) : json_sprintf("%" PRIu64, count);
}

json_t *output_time(int64_t seconds) {
    struct tm parts;
    char text[64];
    if (seconds == 0 || !gmtime_r(&(time_t){seconds}, &parts))
        return json_null();
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return json_string(text);
}

json_t *output_rate(double events, double seconds) {
    return seconds > 0 && events >= 0 ? json_real(round(events / seconds * 10) / 10) : json_null();
}

json_int_t output_integer(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

static void print_json(const json_t *value, size_t layout) {
    json_dumpf(value, stdout,
               layout | JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    putchar('\n');
}

void output_print_json(const json_t *value) {
    print_json(value, JSON_INDENT(2));
}

void output_print_json_line(const json_t *value) {
    print_json(value, JSON_COMPACT);
}

static void append_scalar(struct text *cell, const json_t *value) {
    if (json_is_string(value))
        text_append_escaped(cell, json_string_value(value));
    else if (json_is_integer(value))
        text_append(cell, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        text_append(cell, "%.15g", json_real_value(value));
    else if (json_is_boolean(value))
        text_append(cell, "%s", json_is_true(value) ? "yes" : "no");
}

/* An object is shown by its "text", and a list with commas. */
static void set_cell(struct libscols_line *line, size_t column, const json_t *value) {
    struct text cell = {};
    append_scalar(&cell, json_is_object(value) ? json_object_get(value, "text") : value);
    for (size_t at = 0; at < json_array_size(value); at++) {
        text_append(&cell, "%s", at ? "," : "");
        append_scalar(&cell, json_array_get(value, at));
    }
    scols_line_set_data(line, column, cell.length ? cell.bytes : "-");
}

static struct text label(const char *key, bool capitals) {
    struct text text = {};
    for (; *key; key++)
        text_append(&text, "%c", *key == '_' ? ' ' : capitals ? toupper(*key) : *key);
    return text;
}

static void print_and_free(struct libscols_table *table) {
    scols_table_enable_noencoding(table, 1);
    scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
    scols_table_set_column_separator(table, "  ");
    if (scols_table_get_nlines(table) > 0)
        scols_print_table(table);
    scols_unref_table(table);
}

void output_print_table(const json_t *rows, const char *const *keys) {
    struct libscols_table *table = scols_new_table();
    for (size_t column = 0; keys[column]; column++) {
        struct text heading = label(keys[column], true);
        scols_table_new_column(table, heading.bytes, 0, 0);
    }
    for (size_t row = 0; row < json_array_size(rows); row++) {
        struct libscols_line *line = scols_table_new_line(table, nullptr);
        for (size_t column = 0; keys[column]; column++)
            set_cell(line, column, json_object_get(json_array_get(rows, row), keys[column]));
    }
    print_and_free(table);
}

void output_print_fields(const json_t *object, const char *const *keys) {
    struct libscols_table *table = scols_new_table();
    scols_table_enable_noheadings(table, 1);
    scols_table_new_column(table, "", 0, 0);
    scols_table_new_column(table, "", 0, 0);
    for (; *keys; keys++) {
        const json_t *value = json_object_get(object, *keys);
        if (!value || json_is_null(value))
            continue;
        struct libscols_line *line = scols_table_new_line(table, nullptr);
        struct text name = label(*keys, false);
        scols_line_set_data(line, 0, name.bytes);
        set_cell(line, 1, value);
    }
    print_and_free(table);
}
