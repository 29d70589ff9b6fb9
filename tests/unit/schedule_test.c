#include "lib/base/mem.h"
#include "marker/schedule.h"
#include "tests/unit/test.h"

static const struct marking second = {1000, {26, 27}};

/* Unix time as it would be if the clock had been set by `step_ms`. */
static struct instant at(int64_t ms, int64_t step_ms)
{
	return (struct instant){(ms + step_ms) * NS_PER_MS, (ms - 90000) * NS_PER_MS};
}

static struct schedule started_at(int64_t ms)
{
	struct schedule schedule;

	schedule_start(&schedule, &second, at(ms, 0));
	return schedule;
}

TEST(ticks_fall_on_absolute_boundaries_whenever_it_starts)
{
	static const int64_t due_ms[] = {100250, 100450, 100500, 100550, 101000, 101250};
	struct schedule schedule = started_at(100123);
	struct turn turn;

	for (size_t i = 0; i < LENGTH_OF(due_ms); i++) {
		EXPECT_EQ(schedule_due_ns(&schedule), due_ms[i] * NS_PER_MS);
		EXPECT(!schedule_take(&schedule, at(due_ms[i] - 1, 0), &turn));
		REQUIRE(schedule_take(&schedule, at(due_ms[i] + 7, 0), &turn));
		EXPECT_EQ(turn.span_ns, due_ms[i] * NS_PER_MS);
		EXPECT_EQ(turn.flip, due_ms[i] == 101000);
		EXPECT_EQ(turn.at_leisure, due_ms[i] == 100550);
	}
}

TEST(a_span_never_crosses_the_edge_of_a_window_or_of_the_off_phase_band)
{
	for (int64_t interval_ms = 1; interval_ms < 2000; interval_ms += 37) {
		struct marking marking = {interval_ms, {26, 27}};
		int64_t start_ns = 1000 * marking_interval_ns(&marking);
		struct schedule schedule;
		struct turn turn;

		schedule_start(&schedule, &marking, (struct instant){start_ns, start_ns});
		for (int i = 0; i < 16; i++) {
			int64_t end_ns = schedule_due_ns(&schedule);

			for (int colour = 0; colour < 2; colour++) {
				EXPECT_EQ(marking_block_of(&marking, start_ns, colour),
				          marking_block_of(&marking, end_ns - 1, colour));
				EXPECT_EQ(marking_is_off_phase(&marking, start_ns, colour),
				          marking_is_off_phase(&marking, end_ns - 1, colour));
			}
			REQUIRE(schedule_take(&schedule, (struct instant){end_ns, end_ns}, &turn));
			start_ns = turn.span_ns;
		}
	}
}

TEST(a_flip_may_end_a_quarter_of_a_block_late)
{
	struct schedule schedule = started_at(100900);
	struct turn turn;

	REQUIRE(schedule_take(&schedule, at(101000, 0), &turn));
	EXPECT(schedule_was_kept(&schedule, &turn, 101250 * NS_PER_MS));
	EXPECT(!schedule_was_kept(&schedule, &turn, 101251 * NS_PER_MS));
}

TEST(a_reading_that_runs_past_the_middle_is_noticed)
{
	struct schedule schedule = started_at(100300);
	struct turn turn;

	REQUIRE(schedule_take(&schedule, at(100450, 0), &turn));
	EXPECT(!schedule_overran_middle(&schedule, &turn, 100499 * NS_PER_MS));
	EXPECT(schedule_overran_middle(&schedule, &turn, 100500 * NS_PER_MS));
	REQUIRE(schedule_take(&schedule, at(100600, 0), &turn));
	EXPECT(!schedule_overran_middle(&schedule, &turn, 100600 * NS_PER_MS));
}

TEST(after_a_suspension_one_turn_catches_up)
{
	struct schedule schedule = started_at(100900);
	struct turn turn;

	REQUIRE(schedule_take(&schedule, at(107001, 0), &turn));
	EXPECT(turn.flip && turn.step_ns == 0);
	EXPECT(!schedule_was_kept(&schedule, &turn, 107001 * NS_PER_MS));
	EXPECT_EQ(schedule_due_ns(&schedule), 107250 * NS_PER_MS);
}

TEST(a_step_back_is_not_waited_out)
{
	struct schedule schedule = started_at(100900);
	struct turn turn;

	REQUIRE(schedule_take(&schedule, at(101000, -37000), &turn));
	EXPECT_EQ(turn.step_ns, -37 * NS_PER_SECOND);
	EXPECT(turn.flip && !schedule_was_kept(&schedule, &turn, 64000 * NS_PER_MS));

	REQUIRE(schedule_take(&schedule, at(101250, -37000), &turn));
	EXPECT(schedule_was_kept(&schedule, &turn, 64250 * NS_PER_MS));
}

TEST(a_small_step_back_repeats_no_tick)
{
	struct schedule schedule = started_at(101010);
	struct turn turn;

	EXPECT(!schedule_take(&schedule, at(101020, -100), &turn));
	REQUIRE(schedule_take(&schedule, at(101550, -100), &turn));
	EXPECT(!turn.flip && schedule_was_kept(&schedule, &turn, 101450 * NS_PER_MS));
}
