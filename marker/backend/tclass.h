/*
 * The back end for NVIDIA's OFED driver, whose traffic_class file gives one class to all connected
 * QPs of a port. It colours and cannot count.
 *
 * The file overrides every application's own class, so the marker only alternates a class that
 * the operator has already put there. That also leaves nothing to remember across a crash: the
 * first DSCP, with the ECN bits that the file has, is always what to restore.
 */
#pragma once

#include "marker/backend/backend.h"
#include "marker/sysfs.h"

extern const struct backend_type backend_tclass;

struct sysfs_path tclass_path(const struct nic *nic);
