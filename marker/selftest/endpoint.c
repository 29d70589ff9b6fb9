#include "marker/selftest/endpoint.h"

#include <errno.h>
#include <infiniband/verbs.h>

#include "lib/base/process.h"

#define MESSAGE_BYTES 32768
/* 2 MiB in flight fill 400 Gb/s over a round trip of 40 us. */
#define WINDOW_MAX 64
/* The window opens by one for so many completions, so that a slow NIC is not left a long queue. */
#define COMPLETIONS_PER_WINDOW_STEP 8

/* A write fails in about 4 s: its tries are 4.096 us << 17 apart. To Soft-RoCE, 7 is "for ever". */
#define RETRY_TIMEOUT 17
#define RETRY_COUNT 6
#define DRAIN_S 9 /* for a NIC that does not give up by itself */

#define HOP_LIMIT 64
#define ECN_CAPABLE 2

struct endpoint {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_cq *cq;
	struct ibv_qp *qp;
	struct ibv_ah_attr path;
	enum ibv_mtu port_mtu;

	struct endpoint_address remote;
	uint32_t packets_per_message;
	uint64_t in_flight;
	uint8_t buffer[2][MESSAGE_BYTES]; /* to write from, and to be written to */
};

static struct ibv_context *open_device(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;

	if (!devices)
		return NULL;
	errno = ENODEV;
	for (struct ibv_device **device = devices; *device; device++)
		if (strcmp(ibv_get_device_name(*device), name) == 0)
			context = ibv_open_device(*device);
	ibv_free_device_list(devices);
	return context;
}

static bool allocate(struct endpoint *endpoint, const struct nic *nic, struct error *error)
{
	struct ibv_port_attr port;

	endpoint->context = open_device(nic->device);
	if (!endpoint->context || ibv_query_port(endpoint->context, nic->port_number, &port) != 0)
		return error_set(error, "cannot open it: %s", strerror(errno));
	if (port.state != IBV_PORT_ACTIVE)
		return error_set(error, "its state is %s; see rdma link",
		                 ibv_port_state_str(port.state));
	endpoint->port_mtu = port.active_mtu;

	endpoint->pd = ibv_alloc_pd(endpoint->context);
	if (endpoint->pd)
		endpoint->mr = ibv_reg_mr(endpoint->pd, endpoint->buffer, sizeof endpoint->buffer,
		                          IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE);
	if (!endpoint->mr)
		return error_set(error, "cannot register memory: %s; see ulimit -l",
		                 strerror(errno));
	return true;
}

struct endpoint *endpoint_create(const struct nic *nic, uint32_t gid_index, uint8_t dscp,
                                 struct error *error)
{
	struct endpoint *endpoint = mem_zeroed(1, sizeof *endpoint);

	endpoint->path = (struct ibv_ah_attr){
		.is_global = 1,
		.port_num = nic->port_number,
		.grh.sgid_index = (uint8_t)gid_index,
		.grh.hop_limit = HOP_LIMIT,
		.grh.traffic_class = (uint8_t)(dscp << 2 | ECN_CAPABLE),
	};
	if (!allocate(endpoint, nic, error)) {
		error_format_place(error, "%s", nic_name(nic).s);
		endpoint_destroy(endpoint);
		return NULL;
	}
	return endpoint;
}

static void disconnect(struct endpoint *endpoint)
{
	if (endpoint->qp)
		ibv_destroy_qp(endpoint->qp);
	if (endpoint->cq)
		ibv_destroy_cq(endpoint->cq);
	endpoint->qp = NULL;
	endpoint->cq = NULL;
	endpoint->in_flight = 0;
}

void endpoint_destroy(struct endpoint *endpoint)
{
	if (!endpoint)
		return;
	disconnect(endpoint);
	if (endpoint->mr)
		ibv_dereg_mr(endpoint->mr);
	if (endpoint->pd)
		ibv_dealloc_pd(endpoint->pd);
	if (endpoint->context)
		ibv_close_device(endpoint->context);
	free(endpoint);
}

bool endpoint_renew(struct endpoint *endpoint, struct endpoint_address *mine, struct error *error)
{
	disconnect(endpoint);
	endpoint->cq = ibv_create_cq(endpoint->context, WINDOW_MAX, NULL, NULL, 0);

	struct ibv_qp_init_attr wanted = {
		.qp_type = IBV_QPT_RC,
		.send_cq = endpoint->cq,
		.recv_cq = endpoint->cq,
		.cap = {.max_send_wr = WINDOW_MAX,
	                .max_recv_wr = 1,
	                .max_send_sge = 1,
	                .max_recv_sge = 1},
		.sq_sig_all = 1,
	};

	if (endpoint->cq)
		endpoint->qp = ibv_create_qp(endpoint->pd, &wanted);
	if (!endpoint->qp)
		return error_set(error, "cannot create a queue pair: %s", strerror(errno));

	*mine = (struct endpoint_address){endpoint->qp->qp_num, endpoint->port_mtu,
	                                  (uintptr_t)endpoint->buffer[1], endpoint->mr->rkey};
	return true;
}

bool endpoint_connect(struct endpoint *endpoint, const struct ip *peer,
                      const struct endpoint_address *theirs, struct error *error)
{
	static const struct {
		enum ibv_qp_state state;
		int mask;
	} steps[] = {
		{IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS},
		{IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
	                              IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER},
		{IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
	                              IBV_QP_MAX_QP_RD_ATOMIC},
	};
	struct ibv_qp_attr attributes = {
		.port_num = endpoint->path.port_num,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.ah_attr = endpoint->path,
		.path_mtu = (enum ibv_mtu)MAX(IBV_MTU_256, MIN(endpoint->port_mtu, theirs->mtu)),
		.dest_qp_num = (uint32_t)theirs->qp_number,
		.timeout = RETRY_TIMEOUT,
		.retry_cnt = RETRY_COUNT,
	};

	memcpy(&attributes.ah_attr.grh.dgid, peer, sizeof *peer);
	for (size_t i = 0; i < LENGTH_OF(steps); i++) {
		attributes.qp_state = steps[i].state;

		int failure =
			ibv_modify_qp(endpoint->qp, &attributes, IBV_QP_STATE | steps[i].mask);

		if (failure)
			return error_set(error, "cannot connect a queue pair to %s: %s",
			                 ip_text(peer).s, strerror(failure));
	}
	endpoint->remote = *theirs;
	endpoint->packets_per_message =
		MESSAGE_BYTES / (256U << (attributes.path_mtu - IBV_MTU_256));
	return true;
}

static bool post_write(struct endpoint *endpoint, struct error *error)
{
	struct ibv_sge source = {(uintptr_t)endpoint->buffer[0], MESSAGE_BYTES, endpoint->mr->lkey};
	struct ibv_send_wr request = {
		.opcode = IBV_WR_RDMA_WRITE,
		.sg_list = &source,
		.num_sge = 1,
		.wr.rdma = {endpoint->remote.buffer, (uint32_t)endpoint->remote.key},
	};
	struct ibv_send_wr *refused;
	int failure = ibv_post_send(endpoint->qp, &request, &refused);

	endpoint->in_flight++;
	return !failure || error_set(error, "cannot post a write: %s", strerror(failure));
}

static bool reap(struct endpoint *endpoint, struct endpoint_work *work, struct error *error)
{
	struct ibv_wc completions[WINDOW_MAX];
	int n = ibv_poll_cq(endpoint->cq, WINDOW_MAX, completions);

	if (n < 0)
		return error_set(error, "cannot poll the completion queue; see dmesg");
	for (int i = 0; i < n && work->status == 0; i++) {
		endpoint->in_flight--;
		work->status = completions[i].status;
		if (work->status == 0) {
			work->bytes += MESSAGE_BYTES;
			work->packets += endpoint->packets_per_message;
		}
	}
	return !process_stop_requested() || error_set(error, "the self-test was interrupted");
}

static uint64_t window(const struct endpoint_work *work)
{
	return MIN(WINDOW_MAX, 1 + work->bytes / MESSAGE_BYTES / COMPLETIONS_PER_WINDOW_STEP);
}

bool endpoint_write(struct endpoint *endpoint, int64_t duration_ns, struct endpoint_work *work,
                    struct error *error)
{
	int64_t start_ns = clock_monotonic_ns();
	int64_t elapsed_ns = 0;

	while (work->status == 0 && elapsed_ns < duration_ns) {
		if (endpoint->in_flight < window(work) && !post_write(endpoint, error))
			return false;
		if (!reap(endpoint, work, error))
			return false;
		elapsed_ns = clock_monotonic_ns() - start_ns;
	}
	work->elapsed_ns += (uint64_t)elapsed_ns;
	return true;
}

bool endpoint_drain(struct endpoint *endpoint, struct endpoint_work *work, struct error *error)
{
	int64_t start_ns = clock_monotonic_ns();

	while (work->status == 0 && endpoint->in_flight > 0) {
		if (!reap(endpoint, work, error))
			return false;
		if (clock_monotonic_ns() - start_ns > DRAIN_S * NS_PER_SECOND)
			work->status = IBV_WC_RESP_TIMEOUT_ERR;
	}
	work->elapsed_ns += (uint64_t)(clock_monotonic_ns() - start_ns);
	return true;
}

const char *endpoint_status_text(uint64_t status)
{
	return ibv_wc_status_str((enum ibv_wc_status)MIN(status, INT16_MAX));
}
