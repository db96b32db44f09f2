#!/bin/sh
# Runs this package's tests on an emulated Skylake-X, for machines without AVX-512.
# Bochs boots Linux with the test binary as its only process.
#
# Arguments go to that binary, for example -test.run=Dot.
#
# Needs x86-64 Debian with mmdebstrap, xorriso and cpio. The first run unpacks Bochs 3.0
# and Linux from Debian 13 into the user's cache: Bochs 2.7 gets some FMA results wrong.
set -eu

root=${XDG_CACHE_HOME:-$HOME/.cache}/gramian/bochs
if [ ! -d "$root" ]; then
	rm -rf "$root.partial"
	mkdir -p "$root.partial"
	mmdebstrap --quiet --variant=extract \
		--include=bochs,bochs-term,bochsbios,vgabios,isolinux,syslinux-common,linux-image-cloud-amd64 \
		trixie "$root.partial"
	mv "$root.partial" "$root"
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
CGO_ENABLED=0 go test -C "$(dirname "$0")" -c -ldflags=-w -o "$work/init"
cd "$work"
mkdir cd
echo init | cpio --quiet -o -H newc >cd/initrd
cp "$root"/boot/vmlinuz-* cd/vmlinuz
cp "$root/usr/lib/ISOLINUX/isolinux.bin" "$root/usr/lib/syslinux/modules/bios/ldlinux.c32" cd

# When the tests end, Linux panics with their exit code and triple-faults, which stops Bochs.
cat >cd/isolinux.cfg <<EOF
default tests
label tests
kernel vmlinuz
append initrd=initrd console=ttyS0,115200 quiet panic=-1 reboot=t mitigations=off cryptomgr.notests -- -kernel=avx512 -test.v $*
EOF
xorriso -report_about SORRY -as mkisofs -quiet -o cd.iso -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table cd

cat >bochsrc <<EOF
cpu: model=corei7_skylake_x, ips=200000000, reset_on_triple_fault=0
megs: 256
romimage: file=$root/usr/share/bochs/BIOS-bochs-latest
vgaromimage: file=$root/usr/share/vgabios/vgabios.bin
ata0-master: type=cdrom, path=cd.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console
display_library: term
sound: driver=dummy
panic: action=fatal
log: bochs.log
EOF
touch console
lib=$root/usr/lib/x86_64-linux-gnu
TERM=dumb LTDL_LIBRARY_PATH=$lib/bochs/plugins timeout -s KILL 900 \
	"$lib/ld-linux-x86-64.so.2" --library-path "$lib:$lib/pulseaudio" "$root/usr/bin/bochs-bin" -q -f bochsrc </dev/null >bochs.out 2>&1 || true

if ! grep -q 'Attempted to kill init! exitcode=0x00000000' console; then
	tail -n 20 bochs.out bochs.log
	cat console
	echo 'FAIL: the tests did not pass on the emulated CPU' >&2
	exit 1
fi
grep -v '^\[\|^=== ' console
