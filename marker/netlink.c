#include "marker/netlink.h"

#define ANSWER_SIZE 32768 /* the most that the kernel sends at once */

void *netlink_start(struct netlink_request *request, uint16_t type, uint16_t flags, size_t size)
{
	*request = (struct netlink_request){0};
	mnl_nlmsg_put_header(request);
	request->header.nlmsg_type = type;
	request->header.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	return mnl_nlmsg_put_extra_header(&request->header, size);
}

bool netlink_ask(const struct netlink_request *request, mnl_cb_t take, void *context)
{
	_Alignas(struct nlmsghdr) char answer[ANSWER_SIZE];
	struct mnl_socket *kernel = mnl_socket_open2(request->bus, SOCK_CLOEXEC);

	if (!kernel)
		return false;

	bool sent = mnl_socket_sendto(kernel, request, request->header.nlmsg_len) > 0;
	int status = sent ? MNL_CB_OK : MNL_CB_ERROR;

	while (status == MNL_CB_OK) {
		ssize_t size = mnl_socket_recvfrom(kernel, answer, sizeof answer);

		status = size < 0 ? MNL_CB_ERROR
		                  : mnl_cb_run(answer, (size_t)size, 0, 0, take, context);
	}
	mnl_socket_close(kernel);
	return status == MNL_CB_STOP;
}
