#include "client/cli/draw_numbers.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

#include "proto/error.h"

#define SPACES " \t\r\n"
#define TIMES_SIGN "×"

static const char *skip_spaces(const char *text) {
    return text + strspn(text, SPACES);
}

char *trimmed(char *text) {
    text += strspn(text, SPACES);
    for (size_t end = strlen(text); end > 0 && strchr(SPACES, text[end - 1]);)
        text[--end] = '\0';
    return text;
}

static bool skip(const char **text, const char *word) {
    bool found = strncasecmp(*text, word, strlen(word)) == 0;
    *text += found ? strlen(word) : 0;
    return found;
}

/* Reading goes on after an overflow, so that the message can tell it from a typing mistake. */
struct whole {
    uint64_t value;
    bool overflow;
};

/* Appends digits to `number`, and returns how many. */
static uint64_t scan_digits(const char **text, unsigned base, struct whole *number) {
    for (uint64_t count = 0;; count++, ++*text) {
        const char *at = *text + (count > 0 && **text == '_');
        int letter = tolower((unsigned char)*at);
        if (!(base == 16 ? isxdigit(letter) : isdigit(letter)))
            return count;
        *text = at;
        number->overflow |= ckd_mul(&number->value, number->value, base);
        number->overflow |= ckd_add(&number->value, number->value,
                                    isdigit(letter) ? letter - '0' : letter - 'a' + 10);
    }
}

static void scale(struct whole *number, uint64_t factor, uint64_t times) {
    for (uint64_t done = 0; done < times && done <= 64; done++)
        number->overflow |= ckd_mul(&number->value, number->value, factor);
}

static bool scan_decimal(const char **text, struct whole *number) {
    if (scan_digits(text, 10, number) == 0)
        return false;
    struct whole exponent = {};
    if (skip(text, "^") || skip(text, "**")) {
        uint64_t base = number->value;
        if (scan_digits(text, 10, &exponent) == 0)
            return false;
        number->value = 1;
        scale(number, base, exponent.value);
    } else {
        uint64_t decimals = skip(text, ".") ? scan_digits(text, 10, number) : 0;
        if ((skip(text, "e+") || skip(text, "e")) && scan_digits(text, 10, &exponent) == 0)
            return false;
        for (; decimals > exponent.value; decimals--, number->value /= 10) {
            if (number->value % 10 != 0)
                return false;
        }
        scale(number, 10, exponent.value - decimals);
    }
    number->overflow |= exponent.overflow;
    return true;
}

static seedd_status read_whole(const char *option, const char *text, uint64_t most_negative,
                               uint64_t most, uint64_t *bits) {
    const char *rest = skip_spaces(text);
    bool negative = !skip(&rest, "+") && skip(&rest, "-");
    struct whole number = {};
    bool good =
        skip(&rest, "0x") ? scan_digits(&rest, 16, &number) > 0 : scan_decimal(&rest, &number);
    if (!good || *skip_spaces(rest))
        return FAIL(SEEDD_ERROR_ARGUMENT, "%s: \"%s\" is not a whole number", option, text);
    if (number.overflow || number.value > (negative ? most_negative : most))
        return FAIL(SEEDD_ERROR_ARGUMENT, "%s: %s %s", option, text,
                    negative && !most_negative ? "is negative" : "does not fit in 64 bits");
    *bits = negative ? 0 - number.value : number.value;
    return SEEDD_OK;
}

seedd_status read_unsigned(const char *option, const char *text, uint64_t *value) {
    return read_whole(option, text, 0, UINT64_MAX, value);
}

seedd_status read_signed(const char *option, const char *text, int64_t *value) {
    return read_whole(option, text, UINT64_C(1) << 63, INT64_MAX, (uint64_t *)value);
}

seedd_status read_real(const char *option, const char *text, double *value) {
    char *end;
    errno = 0;
    *value = strtod(text, &end);
    if (errno == ERANGE && (isinf(*value) || *value == 0))
        return FAIL(SEEDD_ERROR_ARGUMENT, "%s: %s does not fit in a double", option, text);
    if (end != text && !*skip_spaces(end))
        return SEEDD_OK;
    int64_t whole;
    if (read_signed(option, text, &whole) != SEEDD_OK)
        return FAIL(SEEDD_ERROR_ARGUMENT, "%s: \"%s\" is not a number", option, text);
    *value = (double)whole;
    return SEEDD_OK;
}

char *list_begin(char *text) {
    text = trimmed(text);
    const char *after_prefix = text;
    if (skip(&after_prefix, "torch.Size"))
        text += after_prefix - text;
    for (size_t length; (length = strlen(text)) >= 2;) {
        if (!(text[0] == '(' && text[length - 1] == ')') &&
            !(text[0] == '[' && text[length - 1] == ']'))
            break;
        text[length - 1] = '\0';
        text = trimmed(text + 1);
    }
    return text;
}

char *list_next(char **rest) {
    return *rest && *skip_spaces(*rest) ? trimmed(strsep(rest, ",")) : nullptr;
}

seedd_status read_shape(const char *option, char *text, uint64_t *shape, int capacity, int *ndim) {
    if (!*skip_spaces(text))
        return FAIL(SEEDD_ERROR_ARGUMENT, "%s is empty: a single value has the shape ()", option);
    const char *list = list_begin(text);
    const char *rest = list;
    for (*ndim = 0; *rest; ++*ndim) {
        /* 1,000 would be an empty matrix. */
        if (*ndim > 0 && rest[0] == '0' && isdigit((unsigned char)rest[1]))
            return FAIL(SEEDD_ERROR_ARGUMENT, "%s: in \"%s\" a comma parts axes: write 1_000",
                        option, list);
        struct whole length = {};
        bool good = scan_decimal(&rest, &length);
        const char *end = rest;
        rest = skip_spaces(rest);
        bool times = skip(&rest, "x") || skip(&rest, "*") || skip(&rest, TIMES_SIGN);
        bool parted = times || skip(&rest, ",") || rest != end;
        rest = skip_spaces(rest);
        if (!good || (*rest ? !parted : times))
            return FAIL(SEEDD_ERROR_ARGUMENT, "%s: \"%s\" is not a shape such as 3x4", option,
                        list);
        if (length.overflow)
            return FAIL(SEEDD_ERROR_ARGUMENT, "%s: %s does not fit in 64 bits", option, list);
        if (*ndim == capacity)
            return FAIL(SEEDD_ERROR_ARGUMENT, "%s can have at most %d axes", option, capacity);
        shape[*ndim] = length.value;
    }
    return SEEDD_OK;
}
