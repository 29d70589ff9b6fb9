#include <math.h>

#include "lib/model/marking.h"
#include "sim/model/rng.h"
#include "tests/unit/test.h"

static const struct marking second = {1000, {26, 27}};

TEST(a_packet_belongs_to_the_nearest_block_of_its_colour)
{
	EXPECT_EQ(marking_block_of(&second, 100500 * NS_PER_MS, 0), 100);
	EXPECT_EQ(marking_block_of(&second, 99500 * NS_PER_MS, 0), 100);
	EXPECT_EQ(marking_block_of(&second, 99500 * NS_PER_MS - 1, 0), 98);
	EXPECT_EQ(marking_block_of(&second, 101500 * NS_PER_MS - 1, 0), 100);
	EXPECT_EQ(marking_block_of(&second, 101500 * NS_PER_MS, 0), 102);
	EXPECT_EQ(marking_block_of(&second, 100100 * NS_PER_MS, 1), 99);
	EXPECT_EQ(marking_block_of(&second, 100900 * NS_PER_MS, 1), 101);
}

TEST(the_integer_clock_agrees_with_the_formula)
{
	struct rng rng = {1};

	for (int i = 0; i < 10000; i++) {
		struct marking marking = {1 + rng_below(&rng, 5000), {26, 27}};
		int64_t time_ns = 10 * NS_PER_SECOND + rng_below(&rng, 1000000) * NS_PER_MS + 1000;
		int colour = i % 2;
		double blocks = (double)time_ns / (double)marking_interval_ns(&marking);

		EXPECT_EQ(marking_block_of(&marking, time_ns, colour),
		          2 * floor((blocks - colour + 0.5) / 2) + colour);
	}
}

TEST(only_the_middle_of_the_other_colours_block_is_off_phase)
{
	EXPECT(!marking_is_off_phase(&second, 100500 * NS_PER_MS, 0));
	EXPECT(!marking_is_off_phase(&second, 101449 * NS_PER_MS, 0));
	EXPECT(marking_is_off_phase(&second, 101450 * NS_PER_MS, 0));
	EXPECT(marking_is_off_phase(&second, 101549 * NS_PER_MS, 0));
	EXPECT(!marking_is_off_phase(&second, 101550 * NS_PER_MS, 0));
}
