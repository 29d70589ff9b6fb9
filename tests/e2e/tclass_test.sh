# shellcheck shell=bash
# The real marker on a fake of OFED's traffic_class file.

# shellcheck source=tests/connectx/host.sh
source "$ROOT/tests/connectx/host.sh"

class_is() {
	[[ $(<"$CLASS_FILE") == "Global tclass=$1" ]]
}

test_alternates_keeps_ecn_and_restores_on_exit() {
	fake_host 1000
	fake_ofed $'Global tclass=105\n'
	start_marker --json
	await 30 class_is 109
	await 30 class_is 105
	await 30 class_is 109
	stop_marker

	class_is 105
	same "$(sort -u fake-classes | xargs)" "105 109"
	has err tclass "cannot count" unmeasured
	jq -se 'length > 0 and all(.sees == [] and .counts == [])' out
}

test_the_next_start_cleans_up_after_kill_9() {
	fake_host 1000
	fake_ofed $'Global tclass=106\n'

	# A slow machine may let the marker flip back before the signal arrives.
	until class_is 110; do
		start_marker
		await 30 class_is 110
		kill -KILL "$marker"
		wait "$marker" || true
	done

	exits 0 "${MARK[@]}" --duration 0.1
	has err "held 110"
	class_is 106
}

test_a_class_that_someone_else_sets_is_left_alone() {
	fake_host 1000
	fake_ofed $'Global tclass=106\n'
	start_marker
	await 30 class_is 110
	echo "Global tclass=162" >"$CLASS_FILE"
	await 30 grep -q "someone else has set" err
	stop_marker
	class_is 162
}

test_never_overrides_the_applications_own_classes() {
	fake_host 1000
	fake_ofed ""
	refuses "run: echo 106 >$PWD/$CLASS_FILE" "${MARK[@]}" --duration 0.1
	fake_ofed $'dst_ip=198.18.2.0/24,tclass=106\n'
	refuses "no global traffic class" "${MARK[@]}" --duration 0.1
	fake_ofed $'Global tclass=162\n'
	refuses "puts all RoCE on DSCP 40" "${MARK[@]}" --duration 0.1
	[[ ! -e fake-classes ]]
}

test_refuses_a_short_interval_and_count_only() {
	fake_host 250
	fake_ofed $'Global tclass=106\n'
	refuses "set interval_ms to 1000 or more" "${MARK[@]}" --duration 0.1
	fake_host 1000
	refuses "it cannot count" "${MARK[@]}" --backend tclass --count-only --duration 0.1
	[[ ! -e fake-classes ]]
}
