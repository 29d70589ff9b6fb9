/* dyetrace collect: frames to reports. */
#include "collector/input/interface.h"
#include "collector/input/savefile.h"
#include "collector/session.h"
#include "lib/base/log.h"
#include "lib/base/process.h"

static struct input *open_input(const struct settings *settings, const struct fabric *fabric,
                                const char *path, struct error *error)
{
	(void)fabric;
	if (settings->interfaces.n > 0)
		return interface_open(path, (int)settings->buffer_mb, error);
	return savefile_open(path, error);
}

int main(int argc, char **argv)
{
	char **as_given =
		mem_copy(argv, (size_t)argc + 1, sizeof *argv); /* parsing reorders argv */
	struct settings settings;
	struct error error;
	int status;

	settings_parse(&settings, argc, argv);
	if (settings.dpdk_devices.n > 0) {
		process_exec("collect-dpdk", as_given, &error);
		status = log_failure(&error);
	} else {
		bool live = settings.interfaces.n > 0;

		status = session_run(&settings, live ? &settings.interfaces : &settings.operands,
		                     open_input);
	}
	settings_free(&settings);
	free(as_given);
	return status;
}
