apiVersion: v2
name: kernel-modules-operator
description: Runs the kernel-modules module in a cluster without Deckhouse
version: 0.1.0
kubeVersion: ">= 1.30.0-0"
