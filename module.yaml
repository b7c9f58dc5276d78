name: kernel-modules
namespace: d8-kernel-modules
stage: Preview
descriptions:
  en: Loads Linux kernel modules on nodes, and keeps them loaded through reboots and upgrades.
requirements:
  deckhouse: ">= 1.72"
  kubernetes: ">= 1.30"
disable:
  confirmation: true
  message: >-
    Loaded kernel modules stay loaded until their nodes reboot, and are not loaded again.
    Device plugins stop, and the ready labels are removed from the nodes.
