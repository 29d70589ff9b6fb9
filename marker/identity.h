/*
 * Is this machine the host that --node names? Hosts share their interface names, so a copied
 * command line would report another host's ports as idle, and its cable would be blamed.
 */
#pragma once

#include "lib/base/error.h"
#include "marker/nic.h"

enum identity {
	IDENTITY_PLAUSIBLE,
	IDENTITY_DOUBTFUL, /* it has addresses, and none of the host's */
	IDENTITY_WRONG,    /* one of them is another host's */
};

/* Unless it is plausible, `reason` says why not. */
enum identity identity_check(const struct fabric *fabric, node_id host, const nic_list *nics,
                             struct error *reason);
