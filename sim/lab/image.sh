# shellcheck shell=bash
# The guests' root file system, made for each run from this machine's own programs, so that the
# guests run the very dyetrace that started them.

# image_add ROOT FILE PATH: copies a program or library, and the libraries that it needs.
image_add() {
	local root=$1 library

	install -D "$2" "$root$3"
	for library in $(ldd "$2" 2>/dev/null | grep -oP '(^\s|=> )\K/\S+'); do
		[[ -e $root$library ]] || install -D "$library" "$root$library"
	done
}

# image_build KERNEL-FOLDER FILE
image_build() {
	local root=/run/root program provider

	mkdir -p "$root"/{dev,proc,sys,run,tmp,lab,lib,etc/libibverbs.d}
	cp -r "$1/modules" "$root/lib/"
	install "$LAB/init" "$root/init"

	image_add "$root" "$(command -v busybox)" /bin/busybox
	image_add "$root" "$(command -v date)" /bin/gnu-date # busybox's sets only whole seconds
	for program in ip nice rdma tc ib_write_bw; do
		image_add "$root" "$(command -v "$program")" "/usr/bin/$program"
	done
	image_add "$root" "$DYETRACE" /usr/bin/dyetrace
	image_add "$root" "$VERBS/dyetrace-mark" /usr/bin/dyetrace-mark

	provider=$(compgen -G '/usr/lib/*/libibverbs/librxe-rdmav*.so') ||
		fail "libibverbs has no Soft-RoCE provider; run: apt-get install ibverbs-providers"
	image_add "$root" "$provider" "$provider"
	echo "driver rxe" >"$root/etc/libibverbs.d/rxe.driver"

	(cd "$root" && find . | cpio --quiet -o -H newc) >"$2"
	rm -r "$root"
}
