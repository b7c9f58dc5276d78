name: kernel-modules
namespace: d8-kernel-modules
stage: Preview
subsystems:
  - infrastructure
descriptions:
  en: Loads Linux kernel modules on nodes, and keeps them loaded through reboots and upgrades.
  ru: Загружает модули ядра Linux на узлах и сохраняет их загруженными после перезагрузок и обновлений.
requirements:
  deckhouse: ">= 1.72"
  kubernetes: ">= 1.30"
disable:
  confirmation: true
  # Deckhouse reads message before 1.77, and messages from then on.
  message: &message >-
    Loaded kernel modules stay loaded until their nodes reboot, and are not loaded again.
    Device plugins stop, and the ready labels are removed from the nodes.
  messages:
    en: *message
    ru: >-
      Загруженные модули ядра останутся в ядре до перезагрузки узлов и не будут загружены снова.
      Плагины устройств остановятся, а метки готовности будут сняты с узлов.
