package v1beta1

// ImageStatus is one image that is built or signed in the cluster.
type ImageStatus struct {
	ImageKey `json:",inline"`

	// State is Ready, or a reason why the image is not. It is empty until the registry has been asked.
	State string `json:"state,omitempty"`

	// Message gives the details, and after a failure the end of the log.
	Message string `json:"message,omitempty"`

	// Digest is the one that nodes load.
	Digest string `json:"digest,omitempty"`

	// Origin is what the image was last found to be made from.
	Origin ImageOrigin `json:"origin,omitempty,omitzero"`

	// CheckedForNodes is how many nodes matched when the registry was last asked. It is asked again when that changes.
	CheckedForNodes int32 `json:"checkedForNodes,omitempty"`
}

// ImageKey says which image nodes want.
type ImageKey struct {
	// Image is its name.
	Image string `json:"image"`

	// Kernel is the release that it is for.
	Kernel string `json:"kernel"`

	// Architecture is that of those nodes.
	Architecture string `json:"architecture,omitempty"`

	// Recipe identifies the parts of the spec that it is made from.
	Recipe string `json:"recipe"`
}

// ImageOrigin identifies all that went into an image. The image itself carries the same as labels.
type ImageOrigin struct {
	// Build is empty for an image that is only signed.
	Build string `json:"build,omitempty"`

	// Sign is empty for an image that is only built.
	Sign string `json:"sign,omitempty"`
}

// The states of an image. All but the first are also the reasons of the nodes that wait for it.
const (
	// ImageReady means that the registry has the image.
	ImageReady = "Ready"

	// ReasonCheckingImage means that the registry has not been asked yet.
	ReasonCheckingImage = "CheckingImage"

	// ReasonBuilding and ReasonSigning mean that a Job is at work.
	ReasonBuilding = "Building"
	ReasonSigning  = "Signing"

	// ReasonBuildFailed and ReasonSignFailed mean that the Job has failed or cannot be made. Each is also the reason of an event.
	ReasonBuildFailed = "BuildFailed"
	ReasonSignFailed  = "SignFailed"

	// ReasonRegistryUnreachable means that it is not known whether the image is there, so nothing is built.
	ReasonRegistryUnreachable = "RegistryUnreachable"

	// ReasonRegistryDenied means that the registry refuses to say whether the image is there, so nothing is built.
	ReasonRegistryDenied = "RegistryDenied"

	// ReasonImageConflict means that one name would have to hold two different builds.
	ReasonImageConflict = "ImageConflict"
)

// The labels in which an image carries its origin.
const (
	BuildOriginLabel = LabelPrefix + "build"
	SignOriginLabel  = LabelPrefix + "sign"
)

// JobLabel marks the Jobs that build and sign, and their pods. The tries at one image share its value.
const JobLabel = LabelPrefix + "image-job"
