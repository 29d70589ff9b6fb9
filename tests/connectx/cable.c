/*
 * For LD_PRELOAD: an application on DSCP 26 and a cable to a ToR. After every firmware command,
 * and so in the middle of every flip, packets pass the NIC. FAKE_CAPTURE names the capture that
 * the ToR makes of those sent, and with FAKE_LOSS the cable loses one in each burst.
 */
#include "lib/base/log.h"
#include "sim/emit/capture.h"
#include "sim/emit/craft.h"
#include "tests/connectx/connectx.h"

#define BURST 20

static const struct mac own_mac = {{0x02, 0, 0, 0, 0x01, 0x02}};
static const struct mac tor_mac = {{0x02, 0, 0, 0x01, 0, 0x01}};

static struct capture *capture;
static struct error error;

static void send_packet(struct mac to, bool ipv6, bool arrives)
{
	struct packet packet = {own_mac,
	                        to,
	                        .tos = 106,
	                        .ttl = 64,
	                        .udp_src_port = 50000,
	                        .opcode = BTH_RDMA_WRITE_MIDDLE,
	                        .payload_bytes = 64};
	uint8_t frame[CRAFT_FRAME_MAX];

	ip_parse(ipv6 ? "2001:db8:1::2" : "198.18.1.2", &packet.flow.src);
	ip_parse(ipv6 ? "2001:db8:2::2" : "198.18.2.2", &packet.flow.dst);

	uint32_t length = craft_roce(&packet, CRAFT_FRAME_MAX, frame);

	if (connectx_steer(DIRECTION_TX, frame) && arrives)
		capture_add(capture, clock_unix_ns(), frame, length);
}

static void send_burst(void)
{
	if (!capture)
		capture = capture_create(getenv("FAKE_CAPTURE"), 128, &error);
	if (!capture)
		exit(log_failure(&error));

	send_packet(own_mac, false, false); /* loopback */
	for (int i = 0; i < BURST; i++)
		send_packet(tor_mac, i % 2, i > 0 || !getenv("FAKE_LOSS"));
}

__attribute__((constructor)) static void plug_in(void)
{
	if (getenv("FAKE_CAPTURE"))
		connectx.after_command = send_burst;
}

__attribute__((destructor)) static void unplug(void)
{
	if (!capture_finish(capture, &error))
		log_failure(&error);
}
