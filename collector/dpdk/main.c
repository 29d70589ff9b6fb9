/* dyetrace collect --dpdk: an executable of its own, so that nothing else needs DPDK installed. */
#include "collector/dpdk/port.h"
#include "collector/session.h"
#include "lib/base/log.h"

static struct input *open_port(const struct settings *settings, const struct fabric *fabric,
                               const char *device, struct error *error)
{
	/* A stamp that is this late still leaves clocks half of their allowance. */
	int64_t max_pause_ns = marking_interval_ns(&fabric->marking) / 4;

	return port_open(device, &settings->operands, max_pause_ns, error);
}

int main(int argc, char **argv)
{
	struct settings settings;

	settings_parse(&settings, argc, argv);

	int status = session_run(&settings, &settings.dpdk_devices, open_port);

	settings_free(&settings);
	return status;
}
