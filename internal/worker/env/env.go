// Package env names the paths and the environment variables of the worker's pod. The programs worker and kmod-pull
// read them. The Helm templates set them, and must use the same names.
package env

// Paths in the pod.
const (
	// HostRoot is where the pod mounts the node's lib/modules and etc, and Deckhouse's CA certificates, read-only.
	HostRoot = "/host"
	// NodeRoot is the node's whole root directory, which the pod reaches because it shares the node's processes.
	// An absolute link under it would lead into the pod, so a path must be resolved with securejoin.
	NodeRoot = "/proc/1/root"
	// StateDir holds the journal and the image cache. It has the same path on the node.
	StateDir = "/var/lib/d8-kernel-modules"
	// FirmwareDir is where the pod mounts the node's firmware directory.
	FirmwareDir = "/firmware"
	// HealthSocket is in /dev/shm, because every pod may write there, even if the node's disk is full.
	HealthSocket = "/dev/shm/health.sock"
	// Puller is the program that the worker runs for each pull.
	Puller = "/usr/bin/kmod-pull"
)

// Environment variables.
const (
	NodeName        = "NODE_NAME"
	Unmanaged       = "UNMANAGED"
	LogLevel        = "LOG_LEVEL"
	HostFirmwareDir = "HOST_FIRMWARE_DIR"
	CommandTimeout  = "COMMAND_TIMEOUT"
	ArchiveDir      = "ARCHIVE_DIR"
	RoleARN         = "AWS_ROLE_ARN"
	TokenFile       = "AWS_WEB_IDENTITY_TOKEN_FILE"
)
