/* Finds what a valid fabric file leaves unmeasurable, or probably did not mean. */
#pragma once

#include "lib/model/fabric.h"
#include "lib/wire/problems.h"

/* Adds warnings only. */
void check_fabric(const struct fabric *fabric, struct problems *problems);
