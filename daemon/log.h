#pragma once

/* One line on standard error, with users' text escaped. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
