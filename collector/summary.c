#include "collector/summary.h"

#include <stdio.h>

#include "lib/base/log.h"

void summary_print(const struct fabric *fabric, const struct station *station,
                   const struct digest *digest)
{
	int64_t interval_ms = fabric->marking.interval_ms;

	printf("%s (%s)\n", tap_name(fabric, station->tap), station->input->name);
	if (digest->reports > 0)
		printf("  %s to %s: %s block%s watched whole\n",
		       text_time(digest->first_block * interval_ms).s,
		       text_time((digest->last_block + 1) * interval_ms).s,
		       text_count(digest->complete_reports).s,
		       text_plural(digest->complete_reports));

	for (enum fate fate = 0; fate < FATE_END; fate++)
		if (digest->frames[fate] > 0 || fate == FATE_COUNTED)
			printf("  %15s  %s\n", text_count(digest->frames[fate]).s, fate_name(fate));
	if (digest->dropped > 0)
		printf("  %15s  dropped by the capture\n", text_count(digest->dropped).s);
}

void summary_warn(const struct fabric *fabric, const struct station *station,
                  const struct digest *digest)
{
	sentence_list caveats = {0};

	digest_caveats(digest, &fabric->marking, &caveats);
	array_for_each (caveat, &caveats)
		log_warning("%s %s", station->input->name, *caveat);
	sentence_list_free(&caveats);
}
