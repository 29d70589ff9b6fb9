/*
 * Takes the place of libibverbs' discovery. STAGED_DEVICES lists devices of one port, each as
 * "NAME INTERFACE ADDRESS". As on a real one, the address has a RoCEv1 GID and then a RoCEv2 one.
 */
#include <infiniband/verbs.h>
#include <net/if.h>
#include <stdio.h>

#include "lib/model/address.h"

#define DEVICES_MAX 16

static struct device {
	struct ibv_device verbs;
	const void *provider; /* where libmlx5 looks to see whether the device is its own */
	struct ibv_context context;
	char netdev[IF_NAMESIZE];
	char address[64];
} devices[DEVICES_MAX];

struct ibv_device **ibv_get_device_list(int *num_devices)
{
	struct ibv_device **list = mem_zeroed(DEVICES_MAX + 1, sizeof *list);
	const char *text = getenv("STAGED_DEVICES");
	int n = 0;

	for (int used; text && n < DEVICES_MAX; n++, text += used) {
		struct device *device = &devices[n];

		if (sscanf(text, "%63s %15s %63s%n", device->verbs.name, device->netdev,
		           device->address, &used) != 3)
			break;
		device->context.device = list[n] = &device->verbs;
	}
	if (num_devices)
		*num_devices = n;
	return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
	free(list);
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
	return &((struct device *)device)->context;
}

int ibv_close_device(struct ibv_context *context)
{
	(void)context;
	return 0;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
	(void)context;
	*device_attr = (struct ibv_device_attr){.phys_port_cnt = 1};
	return 0;
}

int(ibv_query_port)(struct ibv_context *context, uint8_t port_num,
                    struct _compat_ibv_port_attr *port_attr)
{
	(void)context;
	(void)port_num;
	((struct ibv_port_attr *)port_attr)->gid_tbl_len = 2;
	return 0;
}

ssize_t _ibv_query_gid_table(struct ibv_context *context, struct ibv_gid_entry *entries,
                             size_t max_entries, uint32_t flags, size_t entry_size)
{
	const struct device *device = (struct device *)context->device;
	struct ip ip;

	if (max_entries < 2 || flags != 0 || entry_size != sizeof *entries ||
	    !ip_parse(device->address, &ip))
		return -EINVAL;

	for (uint32_t i = 0; i < 2; i++) {
		entries[i] = (struct ibv_gid_entry){
			.gid_index = i,
			.port_num = 1,
			.gid_type = i == 0 ? IBV_GID_TYPE_ROCE_V1 : IBV_GID_TYPE_ROCE_V2,
			.ndev_ifindex = if_nametoindex(device->netdev),
		};
		memcpy(entries[i].gid.raw, &ip, sizeof ip);
	}
	return 2;
}
