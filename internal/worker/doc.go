// Package worker makes one node's kernel match the node's NodeModulesConfig (NMC), and reports what is loaded.
//
// # How it works
//
// The worker keeps a journal on the node's disk, with one record for each Module. It writes each change into the
// journal before it makes it, so a worker that was killed can finish or undo the change after a restart.
//
// One loop reads the journal and starts tasks. Each Module has at most one task that fetches an image and one that
// changes the node, so a slow Module does not delay the others. To follow a Module through the code, read:
//
//   - observe.go, which copies the NMC's spec into the journal;
//   - target.go and decide.go, which choose the config that should be loaded, and the next task;
//   - schedule.go, which starts the tasks;
//   - stage.go and replacement.go, which fetch an image, and check that it can replace what is loaded;
//   - loadplan.go, load.go, unload.go, commands.go, remove.go and cleanup.go, which change the node;
//   - held.go, which notices when a swap that found its module in use is worth another try;
//   - otherkernels.go, which fetches and checks the images for the kernels that the node may boot next;
//   - reboot.go, atboot.go and bootfiles.go, which carry a Module through a reboot;
//   - policies.go, which runs the KernelModulePolicies, and logins.go, which receives the logins for a pull;
//   - status.go and report.go, which write the NMC's status.
//
// # Subpackages
//
//   - kernel runs modprobe, and reads the state of the running kernel.
//   - shell runs the install and remove commands of a modprobedDir.
//   - users finds the processes and mounts that use a kernel module.
//   - policy applies the KernelModulePolicies, and says how the node differs from them.
//   - hostfs installs firmware, blacklists and the policies' files on the node's disk.
//   - boot installs and starts the systemd unit that loads modules at boot, and asks kured for a reboot.
//   - imagecache keeps unpacked images on the node.
//   - pull fetches an image. It runs in a separate program, kmod-pull.
//   - apiclient watches the NMC and writes its status.
//   - health answers the kubelet's probes.
//   - durable writes files so that they survive a crash.
//   - env names the paths and the environment variables of the worker's pod.
//
// No package of the group imports controller or decide. Only pull may link the registry library, because the worker
// runs on every node and has to stay small.
package worker
