/* Unit tests on CUnit. TEST(name) { ... } is all that it takes to add one to a listed file. */
#pragma once

#include <CUnit/CUnit.h>
#include <stdbool.h>
#include <stdint.h>

void test_register(const char *file, const char *name, void (*run)(void));

#define TEST(name)                                                     \
	static void name(void);                                        \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		test_register(__FILE__, #name, name);                  \
	}                                                              \
	static void name(void)

/* Each shows what it compared when it fails, lets the test go on, and says whether it held. */
#define EXPECT(condition) test_expect((condition), #condition, __FILE__, __LINE__)
#define EXPECT_EQ(actual, expected) \
	test_expect_equal((int64_t)(actual), (int64_t)(expected), #actual, __FILE__, __LINE__)
#define EXPECT_TEXT(actual, expected) test_expect_text(actual, expected, true, __FILE__, __LINE__)
#define EXPECT_HAS(actual, part) test_expect_text(actual, part, false, __FILE__, __LINE__)

/* Ends the test if it fails. */
#define REQUIRE(condition) ((condition) ? (void)0 : test_abort(#condition, __FILE__, __LINE__))

bool test_expect(bool held, const char *what, const char *file, unsigned line);
bool test_expect_equal(int64_t actual, int64_t expected, const char *what, const char *file,
                       unsigned line);
bool test_expect_text(const char *actual, const char *expected, bool whole, const char *file,
                      unsigned line);
_Noreturn void test_abort(const char *what, const char *file, unsigned line);
