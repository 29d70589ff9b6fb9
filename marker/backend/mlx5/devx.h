/*
 * Firmware commands through DEVX, for what verbs lack: capabilities, counters that steering rules
 * accept, and a flow table. Whatever is made here ends with the context, even after kill -9.
 */
#pragma once

#include <infiniband/mlx5dv.h>

#include "lib/base/error.h"
#include "lib/model/fabric.h"

/* Opens the RDMA device of this name, if it is an mlx5. Close it with ibv_close_device(). */
struct ibv_context *devx_open(const char *device, struct error *error);

/* What the firmware can do in the flow tables of one direction of RDMA traffic. */
struct devx_abilities {
	bool steers;
	bool counts;
	bool rewrites;
	uint8_t max_level;
};

/* Fills in `abilities` by direction. */
bool devx_query_abilities(struct ibv_context *context, struct devx_abilities abilities[2],
                          struct error *error);

/* A zeroed counter does not exist, and may be destroyed. */
struct devx_counter {
	struct mlx5dv_devx_obj *object;
	uint32_t id;
	uint64_t taken; /* its value at the last devx_counter_take() */
};

bool devx_counter_create(struct devx_counter *counter, struct ibv_context *context,
                         struct error *error);
void devx_counter_destroy(struct devx_counter *counter);

/* The packets since the last call. The counter is never cleared, so none can slip between. */
bool devx_counter_take(struct devx_counter *counter, uint64_t *packets, struct error *error);

/*
 * An RDMA_RX table that lets every packet in. The kernel takes a receive rule only if it forwards
 * to a table, so rules that merely count forward here. A zeroed one may be destroyed.
 */
struct devx_inlet {
	struct mlx5dv_devx_obj *table;
	struct mlx5dv_devx_obj *group;
	struct mlx5dv_devx_obj *entry;
};

bool devx_inlet_create(struct devx_inlet *inlet, struct ibv_context *context, struct error *error);

/* Only once no rule forwards to it. The kernel does not check, and an empty table would drop. */
void devx_inlet_destroy(struct devx_inlet *inlet);
