#include "marker/check/check.h"

#include <errno.h>
#include <sys/timex.h>

#include "lib/base/log.h"
#include "lib/base/process.h"
#include "marker/check/port.h"
#include "marker/check/traffic.h"
#include "marker/identity.h"

/* A packet's block is right while two clocks and its delay differ by under half an interval. */
static void check_clock(struct checklist *list, const struct marking *marking)
{
	struct timex clock = {0};
	int state = adjtimex(&clock);
	double error_ms = (double)clock.maxerror / 1000;
	double limit_ms = (double)marking->interval_ms / 2;

	if (state < 0)
		checklist_add(list, "clock", GRADE_WARN, "cannot ask the kernel about it: %s",
		              strerror(errno));
	else if (state == TIME_ERROR)
		checklist_add(list, "clock", GRADE_FAIL,
		              "not synchronised, and it has to stay within %g ms of every other "
		              "tap's; run chrony (with rtcsync), systemd-timesyncd or phc2sys",
		              limit_ms);
	else if (error_ms >= limit_ms)
		checklist_add(list, "clock", GRADE_FAIL,
		              "may be off by %g ms, and the limit is %g ms; poll a nearer time "
		              "server more often, or raise interval_ms",
		              error_ms, limit_ms);
	else if (2 * error_ms >= limit_ms)
		checklist_add(list, "clock", GRADE_WARN,
		              "may be off by %g ms, so two such hosts could differ by the limit of "
		              "%g ms; poll a nearer time server more often, or raise interval_ms",
		              error_ms, limit_ms);
	else
		checklist_add(list, "clock", GRADE_OK,
		              "synchronised to within %g ms; the limit is %g ms", error_ms,
		              limit_ms);
}

static void check_missing(struct checklist *list, const struct fabric *fabric, node_id host,
                          const id_list *missing)
{
	if (fabric->nodes.at[host].ports.n == 0)
		checklist_add(
			list, "device", GRADE_FAIL,
			"the fabric file gives this host no ports; add its cables to \"links\"");
	array_for_each (port, missing) {
		list->subject = fabric->ports.at[*port].name;
		checklist_add(
			list, "device", GRADE_FAIL,
			"no RoCE port or interface here has this name or its address; compare "
			"the fabric file with `rdma link` and `ip address`");
	}
}

static void check_nics(struct checklist *list, const struct mark_settings *settings,
                       const struct fabric *fabric, const nic_list *nics)
{
	struct traffic *traffic = traffic_watch(nics, &fabric->marking);

	array_for_each (nic, nics) {
		struct backend_config config = mark_settings_backend(settings, fabric, nic);

		list->subject = fabric->ports.at[nic->ports.at[0]].name;
		port_check(list, &config, settings->backend);
		traffic_judge(list, &traffic[nic - nics->at], &fabric->marking);
	}
	free(traffic);
}

int check_run(const struct mark_settings *settings, const struct fabric *fabric, node_id host)
{
	const char *name = fabric->nodes.at[host].name;
	struct checklist list = {.subject = name};
	nic_list nics = {0};
	id_list missing = {0};
	struct error error;

	nic_find_all(fabric, host, &nics, &missing);
	check_clock(&list, &fabric->marking);
	if (identity_check(fabric, host, &nics, &error) != IDENTITY_PLAUSIBLE)
		checklist_add(&list, "identity", GRADE_FAIL, "%s", error.text);
	check_missing(&list, fabric, host, &missing);
	if (nics.n > 0)
		check_nics(&list, settings, fabric, &nics);
	(settings->json ? checklist_print_json : checklist_print)(&list, name, stdout);

	int status = checklist_count(&list, GRADE_FAIL) > 0 ? EXIT_NOT_READY : EXIT_SUCCESS;

	checklist_free(&list);
	nic_list_free(&nics);
	array_free(&missing);
	return process_flush_output(&error) ? status : log_failure(&error);
}
