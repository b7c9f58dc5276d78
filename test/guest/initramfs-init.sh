#!/bin/busybox sh
# Mounts the disk, lays this run's files over it, and hands over to its init.
set -e
/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev
while read -r module; do insmod "/modules/$module"; done </modules/order
until [ -b /dev/vda ]; do sleep 0.1; done
mount -t ext4 /dev/vda /root
cp -a /overlay/. /root/
# A kernel that no test has installed yet is installed by its first boot.
release=$(uname -r)
[ ! -d "/root/kernels/$release" ] || mv -T "/root/kernels/$release" "/root/lib/modules/$release"
exec switch_root /root /init
