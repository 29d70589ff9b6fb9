# shellcheck shell=bash
# What all of the lab's scripts share: messages, time and waiting.

PATH=$PATH:/usr/sbin:/sbin
export LC_ALL=C.UTF-8 # EPOCHREALTIME has the locale's decimal point

# Every wait is for an event. This only keeps a broken lab from hanging.
PATIENCE_S=120

say() {
	echo "$*" >&2
}

fail() {
	say "dyetrace: $*"
	exit 2
}

# need PROGRAM=PACKAGE...
need() {
	local pair missing=()

	for pair; do
		command -v "${pair%=*}" >/dev/null || missing+=("${pair#*=}")
	done
	((${#missing[@]} == 0)) || fail "the lab lacks tools; run: apt-get install ${missing[*]}"
}

now_ms() {
	echo $((${EPOCHREALTIME/./} / 1000))
}

sleep_until_ms() {
	local left_ms=$(($1 - $(now_ms)))

	((left_ms <= 0)) || sleep "${left_ms}e-3"
}

# await WHAT COMMAND...: waits until the command succeeds.
await() {
	local what=$1 deadline=$((SECONDS + PATIENCE_S))
	shift
	until "$@"; do
		((SECONDS <= deadline)) || fail "waited $PATIENCE_S s in vain for $what"
		sleep 0.05
	done
}
