# shellcheck shell=bash
# dyetrace mark --selftest, between two Soft-RoCE guests of the lab.

# shellcheck disable=SC2016 # the hosts expand these
SELFTEST='dyetrace mark -f fabric.json --node $HOST --selftest $PEER'

# on_two_hosts STATUS COMMAND [LAB-OPTION]...
on_two_hosts() {
	need_root
	exits "$1" dyetrace sim lab --tors 2 --exec "$2" "${@:3}"
}

test_it_passes_between_two_guests() {
	local check

	on_two_hosts 0 "$SELFTEST" --rdma
	has out "gpu0"{1,2}": The self-test passed."
	for check in "DSCP 26" "DSCP 27" flipping throughput loopback; do
		same "$(grep -c "^gpu0[12]: ok  *$check" out)" 4
	done
}

test_it_fails_when_a_switch_drops_one_colour() {
	on_two_hosts 1 "$SELFTEST" --rdma --ipv6 --fault tor2,kind=down --fault-dscp 27
	has out "gpu0"{1,2}": The self-test failed." "ok        DSCP 26" \
		"FAILED    DSCP 27     writes from gpu0"{1,2}" do not arrive"
}

test_it_needs_rdma() {
	# shellcheck disable=SC2016
	on_two_hosts 2 'dyetrace mark -f fabric.json --node $HOST --selftest gpu02'
	has err "gpu01: dyetrace: this host reaches 198.18.0.2 from 198.18.0.1, which no RoCEv2 port has" \
		"gpu02: dyetrace: 198.18.0.2 is this host"
}

test_it_needs_a_peer_that_it_can_find() {
	refuses '--selftest is "gpu99"' \
		dyetrace mark -f "$EXAMPLES/clean/fabric.json" --node gpu01 --selftest gpu99
}
