# shellcheck shell=bash
# For end-to-end tests: gpu01, a host whose one port is the fake ConnectX, cabled to tor1.

# A marker's lock goes by the interface's name, and other tests may be running.
export FAKE_NETDEV=cx$$
CLASS_FILE=sys/class/infiniband/mlx5_0/tc/1/traffic_class

# fake_host INTERVAL_MS [DSCPS]: writes fabric.json and a sysfs tree.
fake_host() {
	local netdev=sys/class/net/$FAKE_NETDEV

	mkdir -p "$netdev"
	echo 02:00:00:00:01:02 >"$netdev/address"
	echo 9000 >"$netdev/mtu"
	echo up >"$netdev/operstate"
	cat >fabric.json <<-EOF
		{"version": 1,
		 "marking": {"interval_ms": $1, "dscp": [${2:-26, 27}]},
		 "nodes": {
		   "gpu01": {"role": "host", "ports": {"rail0": {
		     "mac": "02:00:00:00:01:02", "ip": ["198.18.1.2", "2001:db8:1::2"]}}},
		   "gpu02": {"role": "host", "ports": {"rail0": {
		     "mac": "02:00:00:00:02:02", "ip": ["198.18.2.2", "2001:db8:2::2"]}}},
		   "tor1": {"role": "switch", "mac": "02:00:00:01:00:01"}},
		 "links": [["gpu01:rail0", "tor1:swp1"], ["gpu02:rail0", "tor1:swp2"]],
		 "taps": {"tor1-in": {"sees": ["tor1:swp1:rx"]}}}
	EOF

	# An array and not a function, so that in the background $! is the marker itself.
	# shellcheck disable=SC2034
	MARK=(env "LD_PRELOAD=$BUILD/tests/connectx/connectx.so" "SYSFS_PATH=$PWD/sys"
		"ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0"
		dyetrace mark -f fabric.json --node gpu01)
}

# fake_ofed CONTENT: a NIC that cannot steer, under a driver with a traffic_class file.
fake_ofed() {
	export FAKE_NIC=no-steering
	mkdir -p "$(dirname "$CLASS_FILE")"
	printf '%s' "$1" >"$CLASS_FILE"
}

# start_marker [OPTION]...: leaves its process in $marker, and its output in out and err.
start_marker() {
	"${MARK[@]}" "$@" >out 2>err &
	marker=$!
	at_exit kill -KILL "$marker"
}

stop_marker() {
	kill -TERM "$marker"
	wait "$marker"
}
