# shellcheck shell=bash
# A host for the marker's tests: a network namespace in which ethN is cabled to swpN.

# host PORT...: makes the namespace, its first cable, and a fabric file with these ports.
host() {
	need_root
	namespace=dyetrace-mark-$$
	ip netns add "$namespace"
	at_exit ip netns delete "$namespace"
	inside=(ip netns exec "$namespace")
	program=(dyetrace mark)
	cable 0
	fabric "$@"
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
