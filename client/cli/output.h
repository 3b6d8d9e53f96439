/* A command builds one JSON value, and prints either that or tables made from it. Users' text is
 * escaped in both. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* Text that is not UTF-8 is escaped first. Empty text is null. */
json_t *output_text(const char *text);

/* A number, or its digits as a string if it needs all 64 bits. */
json_t *output_count(uint64_t count);

/* In RFC 3339 form, in UTC. Zero is null. */
json_t *output_time(int64_t seconds);

/* Events a second, to one decimal. */
json_t *output_rate(double events, double seconds);

/* The object's integer of that key, or 0. */
json_int_t output_integer(const json_t *object, const char *key);

void output_print_json(const json_t *value);
void output_print_json_line(const json_t *value);

/* `keys` ends with NULL. A table has a line for each object in `rows`, and nothing if there are
 * none. Fields are a line for each key whose value is not null. */
void output_print_table(const json_t *rows, const char *const *keys);
void output_print_fields(const json_t *object, const char *const *keys);
