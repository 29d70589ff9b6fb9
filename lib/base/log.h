/*
 * Messages on standard error, one line each. Control characters are replaced, so that text from
 * a user's file cannot drive the terminal.
 */
#pragma once

#include <stdint.h>

#include "lib/base/error.h"

void log_info(const char *format, ...) PRINTF_LIKE(1, 2);
void log_warning(const char *format, ...) PRINTF_LIKE(1, 2);

/* Prints the error and returns EXIT_ERROR. */
int log_failure(const struct error *error);

/*
 * Shows how far a long job has come, if standard error is a terminal and the job has already
 * taken a noticeable time. `total` is 0 where it is unknown. Cheap enough to call often.
 */
void log_progress(const char *what, uint64_t done_bytes, uint64_t total_bytes);
void log_progress_end(void);
