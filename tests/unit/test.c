/* Usage: unit-tests [--list | NAME]. With no argument it runs them all. */
#include "tests/unit/test.h"

#include <CUnit/Basic.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/text.h"

struct test {
	char *name;
	void (*run)(void);
};

static ARRAY(struct test) tests;

void test_register(const char *file, const char *name, void (*run)(void))
{
	const char *base = basename(file);
	int length = (int)(strlen(base) - strlen("_test.c"));

	array_push(&tests, (struct test){text_format("%.*s/%s", length, base, name), run});
}

bool test_expect(bool held, const char *what, const char *file, unsigned line)
{
	CU_assertImplementation(held, line, what, file, "", CU_FALSE);
	return held;
}

bool test_expect_equal(int64_t actual, int64_t expected, const char *what, const char *file,
                       unsigned line)
{
	struct error message;

	error_format(&message, "%s is %" PRId64 ", not %" PRId64, what, actual, expected);
	return test_expect(actual == expected, message.text, file, line);
}

bool test_expect_text(const char *actual, const char *expected, bool whole, const char *file,
                      unsigned line)
{
	bool held = actual &&
	            (whole ? strcmp(actual, expected) == 0 : strstr(actual, expected) != NULL);
	char *message = text_format("\"%s\" %s \"%s\"", actual ? actual : "(null)",
	                            whole ? "is not" : "lacks", expected);

	test_expect(held, message, file, line);
	free(message);
	return held;
}

void test_abort(const char *what, const char *file, unsigned line)
{
	CU_assertImplementation(CU_FALSE, line, what, file, "", CU_TRUE);
	abort(); /* CUnit has jumped out of the test */
}

int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "--list") == 0) {
		array_for_each (test, &tests)
			puts(test->name);
		return EXIT_SUCCESS;
	}

	CU_initialize_registry();

	CU_pSuite suite = CU_add_suite("dyetrace", NULL, NULL);

	array_for_each (test, &tests)
		if (argc < 2 || strcmp(argv[1], test->name) == 0)
			CU_add_test(suite, test->name, test->run);
	CU_basic_run_tests();

	bool passed = CU_get_number_of_asserts() > 0 && CU_get_number_of_failures() == 0;

	CU_cleanup_registry();
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
