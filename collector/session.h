/* One run of `dyetrace collect`: opens the inputs, drives their stations and writes the result. */
#pragma once

#include "collector/input/input.h"
#include "collector/settings.h"
#include "lib/model/fabric.h"

typedef struct input *input_opener(const struct settings *settings, const struct fabric *fabric,
                                   const char *path, struct error *error);

/* `operands` are [NAME=]PATH. Returns the exit status. */
int session_run(const struct settings *settings, const string_list *operands, input_opener *open);
