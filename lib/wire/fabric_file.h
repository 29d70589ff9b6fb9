/* Reads the fabric file. docs/formats.md describes it. */
#pragma once

#include "lib/base/reader.h"
#include "lib/model/fabric.h"
#include "lib/wire/problems.h"

#define FABRIC_FILE_VERSION 1
#define FABRIC_FILE_SIZE_MAX ((size_t)64 << 20)

/* Opens a fabric file and reads all of it into the reader's unread bytes. */
struct reader *fabric_file_open(const char *path, struct error *error);

/* Adds all that is wrong to `problems`. NULL if that includes an error. */
struct fabric *fabric_file_parse(const void *text, size_t size, struct problems *problems);

/*
 * For verbs that only use the fabric: fails with the first error, and logs likely misspellings
 * unless `quiet`. The caller destroys the fabric.
 */
struct fabric *fabric_file_read(const struct reader *file, bool quiet, struct error *error);
struct fabric *fabric_file_load(const char *path, bool quiet, struct error *error);
