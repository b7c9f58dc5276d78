// Package env names what the worker's pod gives its processes. The templates use the same names.
package env

// Paths in the pod.
const (
	// HostRoot has the node's lib/modules and etc, and Deckhouse's CAs.
	HostRoot = "/host"
	// StateDir is on the node under the same path, and holds the journal and the image cache.
	StateDir    = "/var/lib/kernel-modules"
	FirmwareDir = "/firmware"
	// HealthSocket is in the one directory that every pod may write to, and that is not on the node's disk.
	HealthSocket = "/dev/shm/health.sock"
	// Puller is the program that the worker runs for each pull.
	Puller = "/usr/bin/kmod-pull"
)

// Variables of the environment.
const (
	NodeName        = "NODE_NAME"
	Unmanaged       = "UNMANAGED"
	LogLevel        = "LOG_LEVEL"
	HostFirmwareDir = "HOST_FIRMWARE_DIR"
	ArchiveDir      = "ARCHIVE_DIR"
	RoleARN         = "AWS_ROLE_ARN"
	TokenFile       = "AWS_WEB_IDENTITY_TOKEN_FILE"
)
