apiVersion: v2
name: kernel-modules
description: Manages Linux kernel modules on Kubernetes nodes
version: 0.1.0
