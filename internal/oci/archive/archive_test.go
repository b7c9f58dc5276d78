package archive_test

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/internal/oci/archive"
	"github.com/kernelmodules/kernel-modules/internal/oci/registry"
	"github.com/kernelmodules/kernel-modules/internal/oci/unpack"
	"github.com/kernelmodules/kernel-modules/test/images"
)

const imageName = "docker.io/acme/m:1"

var amd64 = v1.Platform{OS: "linux", Architecture: "amd64"}

// imageOf returns an image whose file /opt/m has the given content.
func imageOf(content string) v1.Image {
	return must(images.New(nil, images.File{Name: "opt/m", Data: []byte(content)}))
}

// indexOf returns an index with an image for each architecture. Each image's content is that architecture.
func indexOf(architectures ...string) v1.ImageIndex {
	var index v1.ImageIndex = empty.Index
	for _, architecture := range architectures {
		descriptor := v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: imageOf(architecture), Descriptor: descriptor})
	}
	return index
}

func write(data []byte) string {
	file := filepath.Join(GinkgoT().TempDir(), "image.tar")
	Expect(os.WriteFile(file, data, 0o600)).To(Succeed())
	return file
}

func tarOf(dir layout.Path) string {
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	Expect(writer.AddFS(os.DirFS(string(dir)))).To(Succeed())
	Expect(writer.Close()).To(Succeed())
	return write(buffer.Bytes())
}

func emptyLayout() layout.Path {
	return must(layout.Write(GinkgoT().TempDir(), empty.Index))
}

func ociLayout(index v1.ImageIndex) layout.Path {
	dir := emptyLayout()
	named := layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": imageName})
	Expect(dir.AppendIndex(index, named)).To(Succeed())
	return dir
}

func ociArchive() string { return tarOf(ociLayout(indexOf("arm64", "amd64"))) }

func dockerArchive() string {
	var buffer bytes.Buffer
	Expect(tarball.Write(must(name.NewTag("acme/m:1")), imageOf("amd64"), &buffer)).To(Succeed())
	return write(buffer.Bytes())
}

// linkedDockerArchive stores its layer behind a link, as "docker save" does for a repeated layer.
func linkedDockerArchive() string {
	manifest := `[{"Config": "config.json", "RepoTags": ["acme/m:1"], "Layers": ["second/layer.tar"]}]`
	layer := must(images.Tar(images.File{Name: "opt/m", Data: []byte("amd64")}))
	return write(must(images.Tar(
		images.File{Name: "./manifest.json", Data: []byte(manifest)},
		images.File{Name: "./config.json", Data: []byte("{}")},
		images.File{Name: "./first/layer.tar", Data: layer},
		images.File{Name: "./second/layer.tar", Link: "../first/layer.tar"},
	)))
}

func find(file, reference string) (*archive.Found, error) {
	return archive.Find(file, must(registry.ParseReference(reference)), amd64)
}

// contentOf returns the file /opt/m of an image that was found.
func contentOf(found *archive.Found) (string, error) {
	layers, err := found.Layers()
	if err != nil {
		return "", err
	}
	root := filepath.Join(GinkgoT().TempDir(), "root")
	if err := unpack.Image(layers, []string{"/opt"}, root, unpack.DefaultLimits); err != nil {
		return "", err
	}
	return string(must(os.ReadFile(filepath.Join(root, "opt/m")))), nil
}

var _ = Describe("Looking for an image", func() {
	DescribeTable("finds it by its name, and finds no other",
		func(newArchive func() string) {
			file := newArchive()
			Expect(contentOf(must(find(file, imageName)))).To(Equal("amd64"))
			Expect(find(file, "acme/m:2")).To(BeNil())
		},
		Entry("in an OCI archive with an index", ociArchive),
		Entry("in a docker-save archive", dockerArchive),
		Entry("in a docker-save archive with a link", linkedDockerArchive),
	)

	It("reports the digest of an index, and the ID of a docker-save image", func() {
		digest := must(indexOf("arm64", "amd64").Digest()).String()
		Expect(find(ociArchive(), "any/name@"+digest)).To(HaveField("Digest", digest))
		id := must(imageOf("amd64").ConfigName()).String()
		Expect(find(dockerArchive(), imageName)).To(HaveField("Digest", id))
	})

	DescribeTable("refuses a file",
		func(content func() []byte, message string) {
			Expect(find(write(content()), imageName)).Error().To(MatchError(ContainSubstring(message)))
		},
		Entry("that is not a tar file", func() []byte { return []byte("text") }, "not a whole, uncompressed tar file"),
		Entry("that is cut off", func() []byte {
			return must(os.ReadFile(dockerArchive()))[:600]
		}, "not a whole, uncompressed tar file"),
		Entry("that has other files", func() []byte {
			return must(images.Tar(images.File{Name: "a"}))
		}, "neither a docker-save nor an OCI archive"),
	)

	DescribeTable("cannot read the layers",
		func(architecture string, damage func(layerFile string), message string) {
			dir := ociLayout(indexOf(architecture))
			digest := must(must(imageOf(architecture).Layers())[0].Digest())
			damage(filepath.Join(string(dir), "blobs", digest.Algorithm, digest.Hex))
			_, err := contentOf(must(find(tarOf(dir), imageName)))
			Expect(err).To(MatchError(ContainSubstring(message)))
		},
		Entry("for another platform", "arm64", func(string) {}, "no image for linux/amd64"),
		Entry("if one is missing", "amd64", func(file string) {
			Expect(os.Remove(file)).To(Succeed())
		}, "lacks the file"),
		Entry("if one has been changed", "amd64", func(file string) {
			Expect(os.WriteFile(file, must(images.Tar(images.File{Name: "opt/m"})), 0o600)).To(Succeed())
		}, "is damaged"),
	)
})

var _ = Describe("The only image", func() {
	DescribeTable("is complete and valid",
		func(newArchive func() string, architecture string) {
			image := must(archive.OnlyImage(newArchive(), architecture))
			Expect(validate.Image(image)).To(Succeed())
			Expect(image.Digest()).To(Equal(must(imageOf(architecture).Digest())))
		},
		Entry("in a docker-save archive", dockerArchive, "amd64"),
		Entry("in an OCI archive, for the first architecture", ociArchive, "arm64"),
		Entry("in an OCI archive, for the second architecture", ociArchive, "amd64"),
	)

	DescribeTable("cannot be chosen",
		func(newArchive func() string, message string) {
			file := newArchive()
			_, err := archive.OnlyImage(file, "s390x")
			Expect(err).To(MatchError(HavePrefix(file + ": " + message)))
		},
		Entry("among none", ociArchive, "it has 0 images for s390x"),
		Entry("among two", func() string { return tarOf(ociLayout(indexOf("s390x", "s390x"))) }, "it has 2 images"),
		Entry("in text", func() string { return write([]byte("text")) }, "it is not a whole, uncompressed tar file"),
		Entry("in an empty tar file", func() string { return write(must(images.Tar())) },
			"it is neither an OCI archive"),
	)

	It("of a directory is found only if there is exactly one", func() {
		dir := emptyLayout()
		Expect(archive.OnlyImageInDirectory(string(dir))).Error().To(MatchError(ContainSubstring("has 0 images")))
		Expect(dir.AppendImage(imageOf("a"))).To(Succeed())
		Expect(must(archive.OnlyImageInDirectory(string(dir))).Digest()).To(Equal(must(imageOf("a").Digest())))
	})
})
