/* Reads numbers and lists as people type them. `option` names the text in messages. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <seedd/status.h>

/* 1000, 1_000, 1e3, 2.5e3, 2^10, 2**10 or 0x3e8, exactly. */
seedd_status read_unsigned(const char *option, const char *text, uint64_t *value);
seedd_status read_signed(const char *option, const char *text, int64_t *value);
seedd_status read_real(const char *option, const char *text, double *value);

/* 3x4, 3,4, "3 4", (3, 4), [3, 4] or torch.Size([3, 4]). It cuts `text` up. */
seedd_status read_shape(const char *option, char *text, uint64_t *shape, int capacity, int *ndim);

/* Steps through a list with commas, in brackets or not, and cuts it up. NULL at its end. */
char *list_begin(char *text);
char *list_next(char **rest);

/* Without the spaces around it. */
char *trimmed(char *text);
