/*
 * The back end for ConnectX and BlueField NICs: flow steering colours and counts in hardware, for
 * every QP of the device. It counts port totals, and received packets only on request.
 */
#pragma once

#include "marker/backend/backend.h"

extern const struct backend_type backend_mlx5;
