#!/bin/busybox sh
# shellcheck shell=dash
# SPDX-License-Identifier: GPL-2.0
#
# A guest's first process. It runs /job/cmd, or a shell if there is none, and
# reports on the console in lines that start with the text of /job/token.

/bin/busybox mkdir -p /proc /sys /tmp /sbin /usr/bin /usr/sbin /work/out
/bin/busybox --install -s
export PATH=/usr/bin:/bin:/usr/sbin:/sbin HOME=/work
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t tmpfs -o mode=1777 tmp /tmp
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
printf 'root:x:0:0::/work:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n' >/etc/passwd
printf 'root:x:0:\nnogroup:x:65534:\n' >/etc/group
cd /work || exit
token=$(cat /job/token)

if [ -e /job/cmd ]; then
	stty -opost
	echo "$token begin"
	sh /job/cmd </dev/null
else
	echo "$token begin"
	setsid cttyhack sh
fi
echo "$token status $?"
kill -KILL -1 2>/dev/null
stty -opost
tar -C /work/out -c . | base64
echo "$token end"
# With -no-reboot this ends QEMU, and it needs no firmware support.
reboot -f
