#include "tests/unit/fixture.h"

#include <stdarg.h>
#include <stdio.h>

#include "lib/wire/fabric_file.h"
#include "lib/wire/report_json.h"
#include "tests/unit/test.h"

const struct analysis_settings fixture_settings = {ANALYSIS_GAP_MS, ANALYSIS_MAX_BALANCES};

static char *requote(const char *json)
{
	char *copy = mem_string(json);

	for (char *at = copy; (at = strchr(at, '\''));)
		*at = '"';
	return copy;
}

struct fabric *fixture_try_fabric(const char *json, struct problems *problems)
{
	char *text = requote(json);
	struct fabric *fabric = fabric_file_parse(text, strlen(text), problems);

	free(text);
	return fabric;
}

struct fabric *fixture_fabric(const char *json)
{
	struct problems problems = {0};
	struct fabric *fabric = fixture_try_fabric(json, &problems);

	array_for_each (problem, &problems.kept)
		EXPECT_TEXT(problem->text, "");
	problems_free(&problems);
	REQUIRE(fabric);
	return fabric;
}

bool fixture_try_report(const struct fabric *fabric, const char *json, struct report *report,
                        struct error *error)
{
	char *text = requote(json);
	bool valid = report_parse(fabric, text, strlen(text), report, error);

	free(text);
	return valid;
}

void fixture_report(const struct fabric *fabric, struct window *window, const char *format, ...)
{
	struct report report = {0};
	struct error error = {""};
	char json[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(json, sizeof json, format, args);
	va_end(args);

	fixture_try_report(fabric, json, &report, &error);
	REQUIRE(EXPECT_TEXT(error.text, "") && window_add(window, &report));
}

finding_list fixture_analyse(const struct fabric *fabric, struct window *window,
                             struct analysis_settings settings)
{
	struct analysis *analysis = analysis_create(fabric, settings);
	finding_list findings = {0};
	struct block block;

	while (window_take(window, &block))
		analysis_add(analysis, &block, &findings);
	analysis_finish(analysis, &findings);
	analysis_destroy(analysis);
	window_free(window);
	finding_list_sort(&findings);
	return findings;
}

const char *fixture_summary(const finding_list *findings)
{
	static text_buffer text;

	text.n = 0;
	text_add(&text, "%s", "");
	array_for_each (finding, findings) {
		text_add(&text, "%s%s %s", text.n > 0 ? "; " : "", finding_kind_name(finding->kind),
		         certainty_name(finding->certainty));
		array_for_each (suspect, &finding->suspects)
			text_add(&text, " %s", *suspect);
		if (finding->kind == FINDING_LOSS)
			text_add(&text, " %s", text_count(finding->lost).s);
	}
	return text.at;
}
