/* Runs the world, and writes a folder with its fabric file, its captures and the truth. */
#pragma once

#include "sim/model/world.h"

struct recording {
	const char *folder; /* made if it is missing; it has to be empty */
	uint32_t snaplen;
	bool gzip;
	bool tap_spines;   /* hosts and ToRs are always tapped */
	bool ingress_only; /* of the switches' mirrors */
};

bool recording_make(const struct recording *recording, const struct topology *topology,
                    const struct traffic *traffic, fault_list *faults, struct rng *rng,
                    struct error *error);

/* Makes the folder, or finds it empty: files left by another run would pass for this one's. */
bool recording_prepare_folder(const char *folder, struct error *error);
