#!/usr/bin/env bash
# Runs a command in a new network namespace that has loopback, a tap device for
# one guest, and no route to anywhere else. test/guest knows these addresses.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
# In a user namespace, root would lose its way into other users' directories.
[ "$(id -u)" = 0 ] || as_root=--map-root-user
exec unshare ${as_root:-} --net bash -euc '
  ip link set lo up
  ip address add 198.51.100.1/32 dev lo
  ip tuntap add dev kmod-tap mode tap
  ip address add 192.0.2.1/24 dev kmod-tap
  ip link set kmod-tap up
  ip route add 203.0.113.0/24 via 192.0.2.2
  exec "$@"' -- "$@"
