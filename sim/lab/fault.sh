# shellcheck shell=bash
# Faults. Each is an nftables table with one rule that drops RoCEv2 and counts what it drops.
# That counter is the truth.

FAULT_ELEMENT=()
FAULT_KIND=()
FAULT_FIRST=()
FAULT_BLOCKS=()
FAULT_STATE=()

# fault_nft FAULT COMMANDS: where COMMANDS say @table, the fault's own is meant.
fault_nft() {
	local element=${FAULT_ELEMENT[$1]}

	if [[ $element == *'->'* ]]; then
		nft "${2//@table/bridge fault$1}"
	else
		ip netns exec "$element" nft "${2//@table/inet fault$1}"
	fi
}

# fault_match ELEMENT KIND PARTS-PER-BILLION LIMIT: prints which packets the fault drops.
fault_match() {
	local sender=${1%%->*} kind=$2 rate_ppb=$3 limit=$4 match="udp dport 4791"

	[[ $sender == "$1" ]] || match+=" iifname ${sender/:/-}"
	((FAULT_DSCP == 0)) || match+=" $IP_HEADER dscp $FAULT_DSCP"
	case $kind in
	random) ((rate_ppb == 1000000000)) || match+=" numgen random mod 1000000000 < $rate_ppb" ;;
	mtu) match+=" meta length > 256" ;;
	blackhole) match+=" update @victim { $IP_HEADER daddr }" ;; # the set has room for one
	esac
	((limit == 0 || limit >= 4000000000)) || match+=" numgen inc mod 4000000000 < $limit"
	echo "$match"
}

# fault_add ELEMENT KIND PARTS-PER-BILLION FIRST-BLOCK BLOCKS LIMIT: it starts switched off.
fault_add() {
	local fault=${#FAULT_ELEMENT[@]}

	FAULT_ELEMENT[fault]=$1
	FAULT_KIND[fault]=$2
	FAULT_FIRST[fault]=$4
	FAULT_BLOCKS[fault]=$5
	FAULT_STATE[fault]=off
	fault_nft "$fault" "table @table {
		counter dropped {}
		set victim { typeof $IP_HEADER daddr; size 1; flags dynamic; }
		chain damage { $(fault_match "$1" "$2" "$3" "$6") counter name dropped drop; }
		chain gate { type filter hook forward priority 0; }
	}"
}

# fault_switch FAULT on|off
fault_switch() {
	[[ ${FAULT_STATE[$1]} != "$2" ]] || return 0
	FAULT_STATE[$1]=$2
	if [[ $2 == on ]]; then
		fault_nft "$1" "add rule @table gate jump damage"
		say "Broke ${FAULT_ELEMENT[$1]} (${FAULT_KIND[$1]})."
	else
		fault_nft "$1" "flush chain @table gate"
		say "Mended ${FAULT_ELEMENT[$1]}."
	fi
}

# fault_switch_all on|off
fault_switch_all() {
	local fault

	for fault in "${!FAULT_ELEMENT[@]}"; do
		fault_switch "$fault" "$1"
	done
}

# fault_enter_block BLOCK: counted from the start of the traffic.
fault_enter_block() {
	local fault age state

	for fault in "${!FAULT_ELEMENT[@]}"; do
		age=$(($1 - FAULT_FIRST[fault]))
		state=on
		((age >= 0 && age < FAULT_BLOCKS[fault])) || state=off
		[[ ${FAULT_KIND[fault]} != flap ]] || ((age % 4 < 2)) || state=off
		fault_switch "$fault" "$state"
	done
}

# Says what each element dropped, and writes it to truth.json as `dyetrace sim` does.
fault_tell_truth() {
	local fault element packets members=()
	local -A dropped=()

	for fault in "${!FAULT_ELEMENT[@]}"; do
		element=${FAULT_ELEMENT[fault]}
		packets=$(fault_nft "$fault" "list counter @table dropped" | grep -oP 'packets \K\d+')
		dropped[$element]=$((packets + ${dropped[$element]:-0}))
	done
	for element in "${!dropped[@]}"; do
		say "Packets that $element really dropped, by its drop rule: ${dropped[$element]}"
		((${dropped[$element]} == 0)) || members+=("\"$element\":${dropped[$element]}")
	done
	local IFS=,
	echo "{${members[*]}}" >truth.json
}
