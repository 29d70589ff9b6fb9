# shellcheck shell=bash
# The real marker on the fake ConnectX, whose cable ends in a capture.

# shellcheck source=tests/connectx/host.sh
source "$ROOT/tests/connectx/host.sh"

# measured COUNT [FROM]: whether the marker has reported so many whole blocks, from this line on.
measured() {
	(($(tail -n "+${2:-1}" out | grep -vF '"complete":false' | grep -c '"packets"') >= $1))
}

# Leaves gpu01.jsonl and the ToR's tor1-in.pcap. Give it long blocks: on a busy machine a marker
# can really be half of a short one late.
mark_a_while() {
	FAKE_CAPTURE=tor1-in.pcap start_marker --json
	await 60 measured 3
	stop_marker
	lacks err "left behind"
	mv out gpu01.jsonl
}

test_is_the_default_and_counts_what_the_tor_sees() {
	fake_host 1000
	mark_a_while
	has err "mlx5_0/1" "mlx5" "flow steering colours and counts"

	dyetrace collect -f fabric.json --json tor1-in.pcap >tor1.jsonl
	jq -se 'map(select(.complete != false)) | group_by(.block) | map(select(length == 2)) |
		length >= 2 and all(map([.counts[].packets] | add) | .[0] == .[1] and .[0] > 0)' \
		gpu01.jsonl tor1.jsonl
	same "$(jq -r '.counts[].point' gpu01.jsonl | sort -u)" gpu01:rail0:tx
	exits 0 dyetrace locate -f fabric.json gpu01.jsonl tor1-in.pcap
}

test_loss_on_the_first_cable_is_found_exactly() {
	fake_host 1000
	FAKE_LOSS=1 mark_a_while
	exits 1 dyetrace locate -f fabric.json --json gpu01.jsonl tor1-in.pcap

	# Each burst of 20 loses one.
	jq -se 'map(select(.kind == "loss")) | length > 0 and all(
		.suspects == ["gpu01:rail0->tor1:swp1"] and .certainty == "exact" and
		.lost * 20 == .sent)' out
}

test_count_only_leaves_every_packet_on_its_dscp() {
	fake_host 200
	FAKE_CAPTURE=tor1-in.pcap exits 0 "${MARK[@]}" --count-only --json --duration 0.5
	same "$(tcpdump -nvr tor1-in.pcap | grep -oE '(tos|class) 0x[0-9a-f]+' | sort -u | xargs)" \
		"class 0x6a tos 0x6a"
	jq -se '[.[].counts[].packets] | add > 0' out
}

test_received_packets_are_measured_only_on_request() {
	fake_host 100
	exits 0 "${MARK[@]}" --json --duration 0.4
	same "$(jq -r '.sees[]' out | sort -u | xargs)" gpu01:rail0:tx
	exits 0 "${MARK[@]}" --duration 0.4 --count-rx
	has out "received 0"
}

test_an_optional_counter_that_hides_packets_is_refused() {
	fake_host 100
	echo cc_rx_ce_pkts >fake-optional-counter
	refuses "rdma statistic unset link mlx5_0/1" "${MARK[@]}" --count-rx --duration 0.1
	exits 0 "${MARK[@]}" --duration 0.1
	echo cc_tx_cnp_pkts >fake-optional-counter
	exits 0 "${MARK[@]}" --duration 0.1
}

test_stops_measuring_while_an_optional_counter_is_on() {
	fake_host 200
	FAKE_CAPTURE=tor1-in.pcap start_marker --json
	await 30 measured 1
	echo rdma_tx_packets >fake-optional-counter
	await 30 grep -q "rdma_tx_packets is on" err
	await 30 grep -qF '"sees":[]' out
	rm fake-optional-counter
	await 30 measured 1 "$(grep -nF '"sees":[]' out | tail -n 1 | cut -d: -f1)"
	stop_marker
	lacks err "left behind"
}

test_two_priorities_are_refused() {
	fake_host 100
	FAKE_PRIORITIES=0000000011111111222222223335 \
		refuses "DSCP 27 to priority 5" "${MARK[@]}" --duration 0.1
}

test_another_vendors_nic_is_refused_by_every_back_end() {
	fake_host 1000
	FAKE_NIC=other-vendor refuses "no back end suits it" "${MARK[@]}" --duration 0.1
	has err "no ConnectX" "no traffic_class file" "never pass tc"
}
