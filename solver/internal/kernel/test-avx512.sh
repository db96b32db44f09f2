#!/bin/sh
# Runs this package's tests on an emulated Skylake-X, for machines without AVX-512.
# Bochs boots Linux into the test binary, which gets any arguments, such as -test.run=Dot.
#
# Needs x86-64 Debian with mmdebstrap, xorriso and cpio. The first run unpacks Bochs 3.0
# and Linux from Debian 13 into the user's cache: Bochs 2.7 gets some FMA results wrong.
set -eu

root=${XDG_CACHE_HOME:-$HOME/.cache}/gramian/bochs
if [ ! -d "$root" ]; then
	rm -rf "$root.partial"
	mkdir -p "$root.partial"
	mmdebstrap --quiet --variant=extract \
		--include=bochs,bochs-term,bochsbios,vgabios,isolinux,syslinux-common,busybox-static,linux-image-cloud-amd64 \
		trixie "$root.partial"
	mv "$root.partial" "$root"
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
CGO_ENABLED=0 go test -C "$(dirname "$0")" -c -ldflags=-w -o "$work/tests"
cd "$work"
mkdir cd
cp "$root/usr/bin/busybox" .
cat >init <<EOF
#!/busybox sh
/tests -kernel=avx512 -test.v -test.skip='/avx2|/portable|//avx2|//portable' $*
echo "exit status \$?"
/busybox sleep 1 # for the serial line to drain
EOF
chmod +x init
printf '%s\n' init busybox tests | cpio --quiet -o -H newc >cd/initrd
cp "$root"/boot/vmlinuz-* cd/vmlinuz
cp "$root/usr/lib/ISOLINUX/isolinux.bin" "$root/usr/lib/syslinux/modules/bios/ldlinux.c32" cd

# When init ends, Linux panics and triple-faults, which stops Bochs.
cat >cd/isolinux.cfg <<EOF
default tests
label tests
kernel vmlinuz
append initrd=initrd console=ttyS0,115200 quiet panic=-1 reboot=t mitigations=off cryptomgr.notests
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

grep -v '^\[\|^=== ' console || tail -n 20 console bochs.out bochs.log
grep -q '^exit status 0' console
