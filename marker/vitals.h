/* A NIC's own counts of trouble, which name no link but confirm that packets went missing. */
#pragma once

#include "lib/model/report.h"
#include "marker/nic.h"

/* The NIC must outlive them. */
struct vitals *vitals_create(const struct fabric *fabric, const struct nic *nic);
void vitals_destroy(struct vitals *vitals);

/* Appends what each of the NIC's ports has counted since the last call, or since creation. */
void vitals_read(struct vitals *vitals, report_nics *growth);
