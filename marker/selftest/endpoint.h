/*
 * An ordinary RDMA application, as far as the NIC can tell: one reliable connection at a time,
 * on which it writes to a scratch buffer at the other end.
 */
#pragma once

#include "lib/base/error.h"
#include "marker/nic.h"

/* What the other end has to know. */
struct endpoint_address {
	uint64_t qp_number;
	uint64_t mtu; /* an enum ibv_mtu */
	uint64_t buffer;
	uint64_t key;
};

/* What came of some writing. */
struct endpoint_work {
	uint64_t status;  /* of the first write that failed, or 0 */
	uint64_t packets; /* that the completed writes took, at the least */
	uint64_t bytes;
	uint64_t elapsed_ns;
};

/* Its packets will carry `dscp`, until a marker changes that. */
struct endpoint *endpoint_create(const struct nic *nic, uint32_t gid_index, uint8_t dscp,
                                 struct error *error);
void endpoint_destroy(struct endpoint *endpoint);

/* Drops the connection, which a failed write leaves useless, and prepares another. */
bool endpoint_renew(struct endpoint *endpoint, struct endpoint_address *mine, struct error *error);

/* Given its own address, it writes to itself. */
bool endpoint_connect(struct endpoint *endpoint, const struct ip *peer,
                      const struct endpoint_address *theirs, struct error *error);

/*
 * Keeps the connection busy for this long, adds to `work`, and leaves writes in flight. Whether
 * the writes succeed is a result; only a failure of this host's is an error.
 */
bool endpoint_write(struct endpoint *endpoint, int64_t duration_ns, struct endpoint_work *work,
                    struct error *error);
/* Waits for the writes in flight. */
bool endpoint_drain(struct endpoint *endpoint, struct endpoint_work *work, struct error *error);

const char *endpoint_status_text(uint64_t status);
