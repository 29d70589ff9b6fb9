# shellcheck shell=bash
# Hosts that are QEMU guests with Soft-RoCE, and send with ib_write_bw. (Soft-RoCE in Linux 6.1
# works only in a kernel's first network namespace.) A guest's only network is its cable. It
# shares the lab's folder, and runs each line of shell that arrives on its second serial port.

# shellcheck source=sim/lab/image.sh
source "$LAB/image.sh"

need qemu-system-x86_64=qemu-system-x86 ib_write_bw=perftest busybox=busybox cpio=cpio

FIRST_PORT=18515 # of ib_write_bw's servers

KERNEL_OPTIONS="console=ttyS0 quiet panic=-1"
# On a busy machine the kernel misjudges the TSC's rate, and the timer's test fails. The HPET's
# rate is given, not measured.
KERNEL_OPTIONS+=" clocksource=hpet tsc=unstable no_timer_check"
# These only cost time.
KERNEL_OPTIONS+=" mitigations=off cryptomgr.notests init_on_alloc=0"
# The kernel passes these on as the environment, so that a sanitized build fails as loudly inside.
KERNEL_OPTIONS+=" ASAN_OPTIONS=${ASAN_OPTIONS:-} UBSAN_OPTIONS=${UBSAN_OPTIONS:-}"

host_plug() {
	ip tuntap add "$2" mode tap
	ip link set "$2" txqueuelen 30000 # a slow guest must not overflow it
}

host_run() {
	echo "$2" >"/run/$1.in"
}

# guest_ask HOST COMMAND: leaves the command's one line of output in REPLY.
guest_ask() {
	host_run "$1" "$2 >/dev/ttyS1"
	read -r -t "$PATIENCE_S" <"/run/$1.out" || fail "$1 does not answer"
}

# Emulation is slow, but works in any VM and container.
guest_boot() {
	local host=$1 kernel=$2

	mkfifo "/run/$host".{in,out}
	sh -c "$(job_script "$host.qemu" "qemu-system-x86_64 -accel tcg -m 768 \
		-nodefaults -display none -no-reboot -kernel ${kernel@Q}/linux -initrd /run/image \
		-append '$KERNEL_OPTIONS HOST=$host' \
		-serial stdio -serial pipe:/run/$host \
		-virtfs local,path=.,mount_tag=lab,security_model=none \
		-netdev tap,id=cable,ifname=$host-eth0,script=no,downscript=no \
		-device virtio-net-pci,netdev=cable,romfile=")" &
}

# A guest boots up to a second off. Once set, it is behind by no more than the round trip, which
# on a busy machine may take several tries to get short.
guest_set_clock() {
	guest_ask "$1" "gnu-date -s @$EPOCHREALTIME +%s%3N"
	(($(now_ms) - REPLY <= 50 + INTERVAL_MS / 20))
}

hosts_start() {
	local host kernel

	kernel=$("$LAB/kernel" path)
	say "Booting ${#HOSTS[@]} guests."
	image_build "$kernel" /run/image
	for host in "${HOSTS[@]}"; do
		guest_boot "$host" "$kernel"
	done
	for host in "${HOSTS[@]}"; do
		await "$host to boot" job_wrote "$host.qemu" '^ready'
		job_start "$host" setup \
			"($(network_nic_setup "$host") && rdma link add rxe0 type rxe netdev eth0)"
	done
	for host in "${HOSTS[@]}"; do
		job_check "$host.setup"
		await "$host's clock" guest_set_clock "$host"
	done
}

# guest_listens HOST COUNT: whether so many servers of ib_write_bw are ready.
guest_listens() {
	job_check_ended "${SENDERS[@]}"
	guest_ask "$1" "sleep 0.2; netstat -ltn | grep -c LISTEN"
	((REPLY >= $2))
}

# guest_write HOST PEER PORT DURATION-MS [SERVER-IP]: ib_write_bw polls without rest, so it yields
# to the marker. Its window is small, to keep delay far below half a block.
guest_write() {
	job_start "$1" "ib_write_bw.$2" "nice -n 19 ib_write_bw --bidirectional --port $3 \
		--duration $((($4 + 999) / 1000)) --gid-index 1 --tclass $((DSCP << 2 | 2)) \
		--qp 8 --size 4096 --tx-depth 2 --qp-timeout 17 --CPU-freq ${5:-}"
	SENDERS+=("$1.ib_write_bw.$2")
}

# Each host serves those after it. The clients start last, so that all pairs run together.
hosts_send() {
	local a b n=${#HOSTS[@]}

	for ((a = 0; a < n; a++)); do
		for ((b = a + 1; b < n; b++)); do
			guest_write "${HOSTS[a]}" "${HOSTS[b]}" $((FIRST_PORT + b)) "$1"
		done
	done
	for ((a = 0; a < n; a++)); do
		await "ib_write_bw on ${HOSTS[a]}" guest_listens "${HOSTS[a]}" $((n - 1 - a))
	done
	for ((a = 0; a < n; a++)); do
		for ((b = a + 1; b < n; b++)); do
			guest_write "${HOSTS[b]}" "${HOSTS[a]}" $((FIRST_PORT + b)) "$1" "${IP[${HOSTS[a]}]}"
		done
	done
}
