# shellcheck shell=bash
# mark --check, on the fake ConnectX and on a real interface.

# shellcheck source=tests/connectx/host.sh
source "$ROOT/tests/connectx/host.sh"

export FAKE_CLOCK_ERROR_US=1500 FAKE_PRIORITIES=00000000111111112222222233333333

# item TOPIC GRADE [TEXT]...: in the output of --check --json.
item() {
	jq -r --arg topic "$1" '.items[] | select(.topic == $topic) | "\(.grade): \(.text)"' out >item
	has item "$2: " "${@:3}"
}

test_a_ready_host_passes_and_nothing_is_changed() {
	need_root
	fake_host 1000
	FAKE_TRAFFIC_PRIORITY=3 FAKE_READ_ONLY=1 exits 0 "${MARK[@]}" --check
	same "$(grep -cE '^  ok ' out)" 8
	has out "gpu01:rail0" "mlx5_0/1" "within 1.5 ms; the limit is 500 ms" CAP_NET_RAW \
		"share priority 3" "9000, for RoCE packets of 4096 bytes" "gpu01 is ready."
	same "$(wc -c <err)" 0

	fake_ofed $'Global tclass=110\n'
	exits 0 "${MARK[@]}" --check --json
	item "back end" warn tclass unmeasured
	item privileges ok traffic_class
	item traffic ok NCCL_IB_TC=106
	[[ ! -e fake-classes ]]
}

test_the_clock_is_held_against_half_an_interval() {
	need_root
	fake_host 100
	FAKE_CLOCK_ERROR_US=25000 exits 0 "${MARK[@]}" --check --json
	item clock warn "25 ms"
	FAKE_CLOCK_ERROR_US=50000 exits 1 "${MARK[@]}" --check --json
	item clock fail "the limit is 50 ms"
	FAKE_CLOCK_ERROR_US='' exits 1 "${MARK[@]}" --check
	has out "not synchronised" "gpu01 is not ready: 1 item failed."
}

test_names_each_fault_of_a_port() {
	fake_host 1000
	echo 1500 >"sys/class/net/$FAKE_NETDEV/mtu"
	echo down >"sys/class/net/$FAKE_NETDEV/operstate"
	FAKE_NIC=other-vendor FAKE_PRIORITIES=0000000011111111222222223335 FAKE_TRAFFIC_PRIORITY=0 \
		exits 1 "${MARK[@]}" --check --json
	jq -e '.host == "gpu01" and .ready == false' out
	item device warn "no link"
	item "back end" fail "no back end suits it"
	item priority fail "dcb app replace"
	item MTU warn "1024 bytes"
	item traffic fail "1,000 of 1,000" "priority 0" NCCL_IB_TC=106
}

test_a_missing_capability_and_dscp_map_are_named() {
	need_root
	fake_host 1000 "34, 35"
	FAKE_PRIORITIES='' exits 1 setpriv --bounding-set -net_raw "${MARK[@]}" --check --json
	item privileges fail "needs CAP_NET_RAW"
	item trust warn "--trust dscp"
	item priority ok "priority 4 by default"
	item traffic warn unknown NCCL_IB_TC=138
}

test_a_port_that_is_not_there_fails() {
	fake_host 1000
	exits 1 "${MARK[@]}" --node gpu02 --check
	has out "gpu02:rail0" "no RoCE port or interface here" "not ready"
}

# In a namespace: runs --check on lo, while this shell sends UDP there, which has DSCP 0.
check_while_sending() {
	local address=$1 payload=$2 port=$3 checker
	shift 3

	ip link set lo up
	"$@" --check --json >out &
	checker=$!
	while kill -0 "$checker" 2>/dev/null; do
		printf '%b' "$payload" >"/dev/udp/$address/$port"
		sleep 0.01
	done
	tc qdisc show dev lo >qdiscs
}

# check_lo DSCPS ADDRESS PAYLOAD PORT
check_lo() {
	fake_host 1000 "$1"
	sed -i 's/rail0/lo/g; s/198.18.1.2/198.18.1.3/' fabric.json
	export -f check_while_sending
	unshare --net bash -c 'check_while_sending "$@"' _ "${@:2}" "${MARK[@]}"
	lacks qdiscs clsact
}

test_roce_on_another_dscp_is_seen_on_a_software_port() {
	need_root
	check_lo "26, 27" 127.0.0.1 '\x07' 4791
	item "back end" ok bpf
	item traffic fail "DSCP 0" NCCL_IB_TC=106
	check_lo "26, 27" ::1 '\x07' 4791
	item traffic fail "DSCP 0"
	check_lo "0, 1" 127.0.0.1 '\x07' 4791
	item traffic ok "on DSCP 0 or 1"
}

test_cnps_and_other_udp_are_not_taken_for_stray_roce() {
	need_root
	check_lo "26, 27" 127.0.0.1 '\x81' 4791
	item traffic ok "no RoCE just now"
	check_lo "26, 27" 127.0.0.1 '\x07' 4789
	item traffic ok "no RoCE just now"
}
