#pragma once

#include <syslog.h>

/* One line on standard error, with users' text escaped. The journal also gets the priority. */
void log_at(int priority, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define log_line(...) log_at(LOG_WARNING, __VA_ARGS__)
