# shellcheck shell=bash
# The marker with the bpf back end, on veth pairs in a network namespace: ethN is cabled to swpN.

# host [PORT]...: makes the namespace, its first cable, and a fabric file with these ports.
host() {
	need_root
	namespace=dyetrace-mark-$$
	ip netns add "$namespace"
	at_exit ip netns delete "$namespace"
	inside=(ip netns exec "$namespace")
	program=(dyetrace mark)
	cable 0
	fabric "${@:-eth0}"
}

# fabric PORT...: the nth has the address 198.18.n.2.
fabric() {
	jq -n '{version: 1, marking: {interval_ms: 200, dscp: [26, 27]}, nodes: {
		tor1: {role: "switch"},
		gpu01: {role: "host", ports: ($ARGS.positional | to_entries |
			map({key: .value, value: {ip: ["198.18.\(.key + 1).2"]}}) | from_entries)}},
		links: ($ARGS.positional | to_entries | map(["gpu01:\(.value)", "tor1:swp\(.key)"]))}' \
		--args "$@" >fabric.json
}

cable() {
	ip -n "$namespace" link add "eth$1" up type veth peer name "swp$1"
	ip -n "$namespace" link set "swp$1" up
}

tc() {
	command tc -n "$namespace" "$@"
}

tc_state() {
	tc qdisc show dev eth0
	tc filter show dev eth0 ingress
	tc filter show dev eth0 egress
}

mark() {
	"${inside[@]}" "${program[@]}" -f fabric.json --node gpu01 "$@"
}

# start_marker [OPTION]...: returns once it has reported a complete block.
start_marker() {
	: >reports
	"${inside[@]}" "${program[@]}" -f fabric.json --node gpu01 --json "$@" >>reports 2>log &
	marker=$!
	at_exit kill -KILL "$marker"
	await_blocks 1
}

stop_marker() {
	kill "$marker"
	wait "$marker"
}

kill_marker() {
	kill -KILL "$marker"
	wait "$marker" 2>/dev/null || true
}

# start_courier FROM TO KIND...
start_courier() {
	rm -f delivered
	"${inside[@]}" "$BUILD/tests/marker/courier" "$@" >sent &
	courier=$!
	at_exit kill -KILL "$courier"
	await 20 test -e delivered
}

stop_courier() {
	kill "$courier"
	wait "$courier"
}

# holds FILE FILTER: of all the file's lines as one array.
holds() {
	jq -es "$2" "$1" >/dev/null || fail "not true of $1: $2"$'\n'"$(tail -n 30 "$1")"
}

reported() {
	jq -es "$1" reports >/dev/null
}

# await_blocks N [CONDITION]: waits for N more complete reports, of both colours if N > 1.
await_blocks() {
	await 60 reported ".[$(wc -l <reports):] | map(select(.complete and (${2:-true}))) |
		length >= $1 and (map(.block % 2) | unique | length) >= ([$1, 2] | min)"
}

# carry FROM TO KIND...: sends frames through complete blocks of both colours.
carry() {
	start_courier "$@"
	await_blocks 4
	stop_courier
}

# total FILE FILTER: the sum of what the filter gives for each line.
total() {
	jq -n "[inputs | $2] | add // 0" "$1"
}

# counted POINT: the courier's packets and bytes, and no others, are in the reports.
counted() {
	same "$(total reports ".counts[] | select(.point == \"$1\").packets")" "$(total sent .sent)"
	same "$(total reports '.counts[].bytes')" "$(total sent .bytes)"
}

# The staged marker uses tc filters, as on Linux 6.1, whatever the kernel.
use_staged_marker() {
	program=("$BUILD/tests/marker/staged-mark")
}

# stage DEVICE INTERFACE ADDRESS: adds a Soft-RoCE device to those that the staged marker finds.
stage() {
	use_staged_marker
	export SYSFS_PATH=$PWD/sys STAGED_DEVICES="${STAGED_DEVICES:-} $*"
	mkdir -p "sys/class/infiniband/$1/ports/1/hw_counters"
	echo "$2" >"sys/class/infiniband/$1/parent"
}

# put FILE TEXT: so that no reader sees it half written.
put() {
	mkdir -p "$(dirname "$1")"
	echo "$2" >"$1.new"
	mv "$1.new" "$1"
}

roce_kinds=({ipv4,ipv6}{,+vlan,+qinq,+dscp27,+options})

test_roce_is_recoloured_with_ecn_checksum_and_icrc_intact() {
	host
	start_marker
	carry eth0 swp0 "${roce_kinds[@]}"
	stop_marker
	holds sent 'length == 10 and all(.recoloured > 0 and .recoloured < .sent)'
	counted gpu01:eth0:tx
	holds reports '[.[].counts[] | [.src, .dst]] | unique ==
		[["198.18.1.2", "198.18.2.2"], ["2001:db8::1", "2001:db8::2"]]'
	has log "with the bpf back end: it has no RDMA device"
}

test_bystanders_are_byte_identical() {
	host
	start_marker
	carry eth0 swp0 {ipv4,ipv6}{,+vlan}+{tcp,from4791,fragment,notip,cut,dscp0,dscp0+cnp}
	stop_marker
	holds sent 'length == 28 and all(.sent > 0 and .recoloured == 0)'
	holds reports 'all(.counts == []) and ([.[].other_dscps[]?] | unique == [0])'
	same "$(total reports '.uncoloured[]?.packets')" \
		"$(total sent 'select(.kind | endswith("dscp0")).sent')"
}

test_a_cnp_on_a_marking_dscp_is_left_alone_and_counted_as_other_taps_count_it() {
	host
	start_marker
	carry eth0 swp0 {ipv4,ipv6}{,+vlan}+cnp
	stop_marker
	holds sent 'all(.recoloured == 0)'
	counted gpu01:eth0:tx
}

test_received_packets_are_counted() {
	host
	start_marker
	carry swp0 eth0 "${roce_kinds[@]}"
	stop_marker
	counted gpu01:eth0:rx
}

test_each_block_matches_a_capture_of_the_cable() {
	local capture

	host
	"${inside[@]}" tcpdump -Z root -U --immediate-mode -s 128 -B 16384 -i swp0 -w cable.pcap 2>tcpdump.log &
	capture=$!
	at_exit kill "$capture"
	await 20 grep -q listening tcpdump.log
	start_marker
	carry eth0 swp0 ipv4 ipv6+vlan
	stop_marker
	await 20 captured "$(total sent .sent)"

	# shellcheck disable=SC2016
	jq -es --slurpfile cable cable.json 'def rows: [.counts[] | [.src, .packets, .bytes]] | sort;
		map(select(.complete and .counts != [])) | length >= 2 and
		all(.block as $n | rows == ($cable[] | select(.block == $n) | rows))' reports
}

captured() {
	dyetrace collect -qf fabric.json --json gpu01:eth0:tx=cable.pcap >cable.json
	[[ $(total cable.json '.counts[].packets') == "$1" ]]
}

test_count_only_changes_nothing_and_shows_off_phase_packets() {
	host
	start_marker --count-only
	start_courier eth0 swp0 ipv4 ipv6
	await_blocks 4
	await_blocks 1 'any(.counts[]; .off_phase > 0)'
	stop_courier
	stop_marker
	holds sent 'all(.recoloured == 0)'
	holds reports 'all(.block % 2 == 0 or .counts == [])'
	counted gpu01:eth0:tx
}

# With the qdisc there beforehand, not one frame may be lost on any kernel.
survives_kill_9() {
	local before

	tc qdisc add dev eth0 clsact
	before=$(tc_state)
	start_courier eth0 swp0 {ipv4,ipv6}{,+vlan}
	start_marker
	kill_marker
	rm delivered
	await 20 test -e delivered

	start_marker
	await_blocks 2 '.counts != []'
	stop_marker
	stop_courier
	holds sent 'all(.recoloured > 0)'
	same "$(tc_state)" "$before"
}

test_traffic_survives_kill_9_and_a_restart() {
	host
	survives_kill_9
}

test_traffic_survives_kill_9_and_a_restart_with_filters() {
	host
	use_staged_marker
	survives_kill_9
}

test_a_killed_markers_filters_stop_colouring_and_the_next_start_cleans_up() {
	local before

	host
	use_staged_marker
	before=$(tc_state)
	start_marker
	kill_marker
	same "$(tc_state | grep -c 'name dyetrace')" 2
	await 30 neither_colour_is_changed
	exits 0 mark --duration 0.1
	same "$(tc_state)" "$before"
}

neither_colour_is_changed() {
	start_courier eth0 swp0 ipv4 ipv4+dscp27
	stop_courier
	[[ $(total sent .recoloured) == 0 ]]
}

test_a_second_marker_is_refused_and_disturbs_nothing() {
	host
	start_marker
	refuses "eth0: another marker is already running" mark --duration 1
	carry eth0 swp0 ipv4
	stop_marker
	counted gpu01:eth0:tx
}

# lives_beside PRIORITY: with a mirror, which ends the search for filters, of this priority.
lives_beside() {
	local before

	cable 1
	tc qdisc add dev eth0 clsact
	tc filter add dev eth0 egress pref "$1" protocol ip u32 match u32 0 0 \
		action mirred egress mirror dev eth1
	before=$(tc_state)
	start_marker
	carry eth0 swp0 ipv4
	stop_marker
	counted gpu01:eth0:tx
	same "$(tc -j -s filter show dev eth0 egress | total - '.[].options.actions[]?.stats.packets')" \
		"$(total sent .sent)"
	same "$(tc_state)" "$before"
}

test_another_tc_filter_goes_on_working() {
	host
	# Only tcx links, of Linux 6.6, get ahead of the first priority.
	if printf '6.6\n%s\n' "$(uname -r)" | sort -CV; then
		lives_beside 1
	else
		lives_beside 2
	fi
}

test_another_tc_filter_goes_on_working_with_filters() {
	host
	use_staged_marker
	lives_beside 2
}

test_filters_are_refused_where_they_could_miss_packets() {
	local before

	host
	use_staged_marker
	tc qdisc add dev eth0 ingress
	refuses "replace it with clsact" mark --duration 1

	tc qdisc delete dev eth0 ingress
	tc qdisc add dev eth0 clsact
	tc filter add dev eth0 egress pref 1 protocol ip u32 match u32 0 0
	before=$(tc_state)
	refuses "give the filter that has it a higher number" mark --duration 1
	same "$(tc_state)" "$before"
}

test_a_filter_added_meanwhile_keeps_its_qdisc() {
	host
	use_staged_marker
	start_marker
	tc filter add dev eth0 ingress pref 10 protocol ip u32 match u32 0 0
	stop_marker
	tc_state >state
	has state clsact u32
	lacks state dyetrace
}

test_a_suspended_marker_reports_no_block_of_the_gap_as_complete() {
	local stopped resumed

	host
	start_marker
	kill -STOP "$marker"
	await 20 grep -q '^State:.T' "/proc/$marker/status"
	stopped=$(($(date +%s%3N) / 200))
	sleep 0.7 # the suspension itself
	resumed=$(($(date +%s%3N) / 200))
	kill -CONT "$marker"
	await_blocks 2 ".block > $resumed"
	holds reports "map(select(.block >= $stopped and .block <= $resumed)) |
		length > 0 and all(.complete | not)"
	has log "late; the blocks around the delay are incomplete"
}

test_a_clock_step_either_way_costs_only_the_blocks_around_it() {
	local ahead=$((($(date +%s) + 3000) * 5))

	host
	use_staged_marker
	export STAGED_CLOCK=$PWD/offset
	start_marker
	put offset 3600
	await_blocks 2 ".block > $ahead"
	put offset 0
	await 20 grep -q "stepped back" log
	await_blocks 2 ".block < $ahead"
	has log "the clock stepped forward by"
	holds reports '[.[:-1], .[1:]] | transpose | map(select(.[1].block - .[0].block | fabs > 1000)) |
		length == 2 and all(.[][]; .complete | not)'
}

test_a_port_that_goes_down_and_returns_is_still_marked() {
	host
	start_marker
	ip -n "$namespace" link set eth0 down
	await_blocks 1
	ip -n "$namespace" link set eth0 up
	await 20 is_up eth0
	carry eth0 swp0 ipv4
	stop_marker
	holds sent 'all(.recoloured > 0)'
	counted gpu01:eth0:tx
}

is_up() {
	[[ $(ip -n "$namespace" link show "$1") == *"state UP"* ]]
}

test_ports_that_vanish_or_come_late_are_unmeasured_meanwhile() {
	host eth0 eth1
	start_marker
	has log "gpu01:eth1: no interface or RoCE port"
	holds reports 'all(.sees == ["gpu01:eth0:rx", "gpu01:eth0:tx"])'
	ip -n "$namespace" link delete eth0
	await_blocks 1 '.sees == []'
	cable 0
	cable 1
	await_blocks 1 '.sees == null'
	carry eth0 swp0 ipv4
	stop_marker
	counted gpu01:eth0:tx
}

test_losing_its_filters_makes_the_block_incomplete_and_they_come_back() {
	local block

	host
	use_staged_marker
	start_marker
	block=$(($(date +%s%3N) / 200))
	tc qdisc delete dev eth0 clsact
	await 20 grep -q "is gone" log
	await_blocks 3 '.sees == null'
	holds reports "any(.block >= $block and (.complete | not))"
	same "$(tc_state | grep -c 'name dyetrace')" 2
}

test_a_full_flow_table_makes_blocks_incomplete_until_it_has_room() {
	host
	start_marker --max-flows 4
	start_courier eth0 swp0 ipv4+spray
	await 20 grep -q "raise --max-flows" log
	await 20 reported 'any(.counts != [] and (.complete | not))'
	stop_courier
	start_courier eth0 swp0 ipv6
	await_blocks 2 '[.counts[].src] == ["2001:db8::1"]'
}

test_hundreds_of_flows_are_counted_apart() {
	host
	start_marker --max-flows 512
	start_courier eth0 swp0 {ipv4,ipv6}+spray
	await 60 reported '[.[].counts[].dst] | unique | length == 512'
	stop_courier
	stop_marker
	lacks log uncounted
	counted gpu01:eth0:tx
}

test_eight_rdma_ports_are_found_by_name_or_address() {
	host eth{0..3} rxe4 rxe5 rail6 rail7
	for n in {0..7}; do
		((n == 0)) || cable "$n"
		stage "rxe$n" "eth$n" "198.18.$((n + 1)).2"
	done
	start_marker
	carry eth7 swp7 ipv4
	stop_marker
	same "$(grep -c 'with the bpf back end: it is a Soft-RoCE port' log)" 8
	has log "rxe7/1 (eth7)"
	holds reports 'all(.sees == null)'
	counted gpu01:rail7:tx
}

# This kernel may lack VLANs and bonds, so sysfs alone says that eth0 is a bond under eth1.
test_a_bond_under_a_vlan_is_counted_as_one_group() {
	host left right
	cable 1
	stage rxe0 eth1 192.0.2.1
	put sys/class/net/eth1/lower_eth0 ""
	put sys/class/net/eth0/bonding/slaves "left right"
	start_marker
	carry eth0 swp0 ipv4+vlan
	stop_marker
	has log "rxe0/1 (eth0)"
	holds reports '[.[].counts[].points] | unique == [["gpu01:left:tx", "gpu01:right:tx"]]'
}

test_reports_carry_what_the_nic_counted_in_the_block() {
	local counters=sys/class/infiniband/rxe0/ports/1/hw_counters

	host
	stage rxe0 eth0 198.18.1.2
	put $counters/rcvd_seq_err 40
	put $counters/completer_retry_err 7
	put sys/class/net/eth0/statistics/rx_crc_errors 1000
	start_marker
	put $counters/rcvd_seq_err 43
	put $counters/completer_retry_err 0 # reset
	put sys/class/net/eth0/statistics/rx_crc_errors 1002
	await_blocks 2
	stop_marker
	holds reports '[.[].nic[]?] | [map(.sequence_naks), map(.timeouts), map(.crc_errors)] |
		map(add) == [3, 0, 2]'
	holds reports 'all(.[].nic[]?; .port == "gpu01:eth0" and (has("out_of_sequence") | not))'
}

test_bpf_refuses_a_hardware_roce_port() {
	host
	mkdir -p sys/class/net/eth0/device/infiniband
	SYSFS_PATH=$PWD/sys refuses "hardware RoCE port" mark --backend bpf --duration 1
	stage bnxt_re0 eth0 198.18.1.2
	rm -r sys/class/net sys/class/infiniband/bnxt_re0/parent
	refuses "bnxt_re0/1 (eth0): no back end suits it" mark --duration 1
	has err "not bpf: it is a hardware RoCE port"
}

test_dscps_of_different_priorities_get_a_warning_where_no_map_says_so() {
	host
	put fabric.json "$(jq '.marking.dscp = [26, 34]' fabric.json)"
	exits 0 mark --duration 0.1
	has err "eth0 has no priority map" "DSCP 26 and 34"
}

test_a_reader_that_goes_away_ends_the_marker_cleanly() {
	local before status=0

	host
	use_staged_marker
	before=$(tc_state)
	mark --json 2>log | head -n 1 >reports || status=$?
	same "$status" 2
	has log "cannot write to standard output"
	same "$(tc_state)" "$before"
}

test_a_reader_that_stalls_does_not_stop_the_flips() {
	host
	mkfifo pipe
	exec 3<>pipe
	dd if=/dev/zero of=pipe oflag=nonblock status=none 2>/dev/null || true # fills it
	"${inside[@]}" dyetrace mark -f fabric.json --node gpu01 --json >pipe 2>log &
	marker=$!
	at_exit kill -KILL "$marker"
	await 20 grep -q "standard output is not being read" log
	await 20 is_changed ipv4
	await 20 is_changed ipv4+dscp27
	stop_marker
}

is_changed() {
	start_courier eth0 swp0 "$1"
	stop_courier
	[[ $(total sent .recoloured) != 0 ]]
}

test_without_json_it_prints_totals_and_stops_on_time() {
	host
	exits 0 mark --duration 0.3
	has out "DSCP 26  sent 0  received 0" "DSCP 27" incomplete
}

test_mistakes_are_refused_with_the_remedy() {
	host eth9
	refuses "gpu01:eth9: no interface or RoCE port" mark
	refuses 'did you mean "gpu01"?' mark --node gpu1
	refuses "a switch in fabric.json" mark --node tor1
	refuses 'did you mean "bpf"?' mark --backend ebpf
	fabric eth0
	inside+=(setpriv --bounding-set -all)
	refuses "run as root, or with CAP_BPF, CAP_PERFMON and CAP_NET_ADMIN" mark
}

test_three_capabilities_are_enough() {
	host
	inside+=(setpriv --bounding-set "-all,+bpf,+perfmon,+net_admin")
	exits 0 mark --duration 0.1
}

test_it_links_no_heavy_library() {
	ldd "$BUILD/dyetrace-mark" >libraries
	has libraries libbpf
	lacks libraries librte_
	lacks libraries sqlite
	lacks libraries pcap
}
