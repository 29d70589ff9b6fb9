# shellcheck shell=bash
# Real Soft-RoCE recordings, whose truth is the drop rule's own counter.

# finds SET STATUS [FINDING]: all of the set's captures give this finding and no other.
finds() {
	exits "$2" dyetrace locate -f "$EXAMPLES/$1/fabric.json" --json "$EXAMPLES/$1"/*.pcap.gz
	same "$(jq -r '[.kind, .suspects[], .lost, .certainty, .segment, .cause] | join(" ")' out)" "${3:-}"
	same "$(jq -sc 'map({(.suspects[0]): .lost}) | add // {}' out)" "$(jq -c . "$EXAMPLES/$1/truth.json")"
}

test_a_clean_run_finds_nothing() {
	finds clean 0
	exits 0 dyetrace locate -f "$EXAMPLES/clean/fabric.json" "$EXAMPLES"/clean/*.pcap.gz
	has out "No loss."
}

test_the_nics_cable_is_exact() {
	finds last-hop 1 "loss gpu01:eth0->tor1:swp1 4 exact nic-to-tor random"
}

test_a_switch_is_exact() {
	finds in-switch 1 "loss tor2 33 exact switch random"
}

test_an_uplink_is_inferred() {
	finds uplink 1 "loss tor1:swp50->spine2:swp1 23 inferred fabric-link random"
}

test_an_mtu_mismatch_is_inferred() {
	finds mtu 1 "loss spine1:swp3->tor3:swp49 140 inferred fabric-link mtu"
}
