# shellcheck shell=bash

test_tshark_dissects_every_framing() {
	local options

	for options in "" "--ipv6" "--vlan-tags 1" "--ipv6 --vlan-tags 2 --gzip"; do
		rm -rf run
		# shellcheck disable=SC2086 # several words
		dyetrace sim -o run --blocks 2 --packets 40 $options >/dev/null
		tshark -r run/tor1.pcap* -o ip.check_checksum:TRUE -o udp.check_checksum:TRUE \
			-T fields -e infiniband.bth.opcode \
			-e lldp.time_to_live -e _ws.expert.message 2>/dev/null | sort -u | xargs >seen
		same "$(cat seen)" "256 17 6 7 8"
	done
}

test_a_seed_gives_one_result() {
	dyetrace sim -o a --seed 5 --fault any >/dev/null
	dyetrace sim -o b --seed 5 --fault any >/dev/null
	dyetrace sim -o c --seed 6 --fault any >/dev/null
	diff -r a b
	exits 1 cmp a/tor1.pcap c/tor1.pcap
}

# locates FAULT FINDING [OPTION]...: locate finds what the truth file says.
locates() {
	rm -rf run
	dyetrace sim -o run --snaplen 128 --fault "$1" "${@:3}" >/dev/null
	exits 1 dyetrace locate -f run/fabric.json --json run/*.pcap
	same "$(jq -r '"\(.certainty) \(.segment) \(.cause)"' out)" "$2"
	same "$(jq -c '{(.suspects[0]): .lost}' out)" "$(jq -c . run/truth.json)"
}

test_locate_finds_the_chosen_fault() {
	locates 'gpu03:eth0->tor2:swp1,limit=1' "exact nic-to-tor random" --ingress-only
	same "$(jq .lost out)" 1
	locates 'tor2:swp1->gpu03:eth0,kind=down' "exact tor-to-nic down" --ipv6 --skew-ms 50
	locates 'tor2:swp1->gpu03:eth0,kind=flap' "exact tor-to-nic flap" --vlan-tags 2
	locates 'tor3,kind=blackhole' "exact switch blackhole"
	locates 'spine2:swp1->tor1:swp50,kind=mtu' "inferred fabric-link mtu"
	locates 'spine1' "inferred switch random"
	locates 'spine1,limit=1' "exact switch random" --tap-spines
}

test_hosts_alone_do_not_take_a_bad_switch_for_many_bad_cables() {
	dyetrace sim -o run --seed 2 --tors 12 --spines 4 --hosts 6 --blocks 8 --snaplen 64 --fault tor3,rate=0.1 >/dev/null
	exits 1 dyetrace locate -f run/fabric.json --json run/gpu*.pcap
	same "$(jq -c '{(.suspects[0]): .lost}' out)" "$(jq -c . run/truth.json)"
}

test_a_wrong_request_is_refused() {
	refuses 'no element "tor9"' dyetrace sim -o run --fault tor9
	refuses 'cannot use "rate=2"' dyetrace sim -o run --fault any,rate=2
	refuses "from 2 to 4096" dyetrace sim -o run --tors 1 --hosts 1
	mkdir full
	echo mine >full/fabric.json
	refuses "full is not empty" dyetrace sim -o full
	same "$(cat full/fabric.json)" mine
}
