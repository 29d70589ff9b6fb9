#include "collector/input/interface.h"

#include <pcap/pcap.h>
#include <string.h>

#include "lib/base/clock.h"
#include "lib/base/mem.h"

/* Enough for stacked tags, IP options and the BTH. */
#define SNAP_LENGTH 192
/* The kernel hands over a part-filled buffer after this long, give or take a timer tick or two. */
#define BUFFER_TIMEOUT_MS 5
#define DELIVERY_NS (30 * NS_PER_MS)

struct interface {
	struct input input;
	pcap_t *pcap;
	int64_t opened_ns;
	struct pcap_stat stats;

	struct batch *filling;
	/* libpcap's own bytes are only lent for the length of the callback. */
	uint8_t copies[FRAME_BATCH_MAX][SNAP_LENGTH];
};

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is libpcap's */
static void take_frame(u_char *user, const struct pcap_pkthdr *header, const u_char *data)
{
	struct interface *interface = (struct interface *)(void *)user;
	struct batch *batch = interface->filling;
	uint32_t captured = MIN(header->caplen, SNAP_LENGTH);

	batch->frames[batch->n] = (struct frame){
		.data = memcpy(interface->copies[batch->n], data, captured),
		.time_ns = header->ts.tv_sec * NS_PER_SECOND + header->ts.tv_usec * NS_PER_US,
		.captured = captured,
		.length = header->len,
	};
	batch->n++;
}

static bool interface_read(struct input *input, struct batch *batch, struct error *error)
{
	struct interface *interface = (struct interface *)input;
	int64_t asked_ns = clock_unix_ns();

	interface->filling = batch;
	if (pcap_dispatch(interface->pcap, FRAME_BATCH_MAX, take_frame, (u_char *)interface) < 0)
		return error_set(error, "%s: %s", input->name, pcap_geterr(interface->pcap));
	if (batch->n == 0)
		batch->quiet_until_ns = MAX(interface->opened_ns, asked_ns - DELIVERY_NS);
	return true;
}

static uint64_t interface_take_drops(struct input *input)
{
	struct interface *interface = (struct interface *)input;
	struct pcap_stat before = interface->stats;

	if (pcap_stats(interface->pcap, &interface->stats) != 0)
		return 0;
	/* Each counter wraps at 32 bits. */
	return (uint64_t)(interface->stats.ps_drop - before.ps_drop) +
	       (interface->stats.ps_ifdrop - before.ps_ifdrop);
}

static void interface_destroy(struct input *input)
{
	struct interface *interface = (struct interface *)input;

	if (interface->pcap)
		pcap_close(interface->pcap);
	free(interface);
}

static bool explain(pcap_t *pcap, const char *name, int status, struct error *error)
{
	switch (status) {
	case PCAP_ERROR_NO_SUCH_DEVICE:
		return error_set(error, "there is no interface %s; ip link lists them", name);
	case PCAP_ERROR_PERM_DENIED:
	case PCAP_ERROR_PROMISC_PERM_DENIED:
		return error_set(error, "%s: capturing needs root or CAP_NET_RAW", name);
	case PCAP_ERROR_IFACE_NOT_UP:
		return error_set(error, "%s is down; run: ip link set %s up", name, name);
	default:
		return error_set(error, "%s: %s: %s", name, pcap_statustostr(status),
		                 pcap_geterr(pcap));
	}
}

static bool activate(struct interface *interface, int buffer_mb, struct error *error)
{
	const char *name = interface->input.name;
	char reason[PCAP_ERRBUF_SIZE];
	pcap_t *pcap = interface->pcap = pcap_create(name, reason);

	if (!pcap)
		return error_set(error, "%s: %s", name, reason);

	pcap_set_snaplen(pcap, SNAP_LENGTH);
	pcap_set_promisc(pcap, 1); /* mirrored frames are addressed to others */
	pcap_set_timeout(pcap, BUFFER_TIMEOUT_MS);
	pcap_set_buffer_size(pcap, buffer_mb << 20);

	int status = pcap_activate(pcap);

	if (status < 0)
		return explain(pcap, name, status, error);
	if (pcap_datalink(pcap) != DLT_EN10MB)
		return error_set(error,
		                 "%s does not give Ethernet frames; name one Ethernet interface",
		                 name);
	if (pcap_setnonblock(pcap, 1, reason) != 0)
		return error_set(error, "%s: %s", name, reason);

	interface->input.poll_fd = pcap_get_selectable_fd(pcap);
	interface->opened_ns = clock_unix_ns();
	return true;
}

struct input *interface_open(const char *name, int buffer_mb, struct error *error)
{
	static const struct input_ops ops = {interface_read, interface_take_drops,
	                                     interface_destroy};
	struct interface *interface = mem_zeroed(1, sizeof *interface);

	interface->input = (struct input){&ops, name, .live = true};
	if (!activate(interface, buffer_mb, error)) {
		interface_destroy(&interface->input);
		return NULL;
	}
	return &interface->input;
}
