package containerd_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"path"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/rand"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/fixture"
	"github.com/kernelmodules/kernel-modules/test/guest"
	"github.com/kernelmodules/kernel-modules/test/images"
)

const (
	// upstream is a registry that does not exist. Only a mirror can serve its images.
	upstream = "upstream.invalid"
	password = "for-the-mirror"

	configFile = "/etc/containerd/config.toml"
	certsDir   = "/etc/containerd/certs.d"
	hostsFile  = certsDir + "/" + upstream + "/hosts.toml"
	// registrySection is the start of a config.toml. Whatever is appended goes into the section for registries.
	registrySection = "version = 2\n[plugins.\"io.containerd.grpc.v1.cri\".registry]\n"
	usesCertsDir    = registrySection + "config_path = '" + certsDir + "'\n"
)

// node is what a spec has set up, apart from the files.
type node struct {
	// registry is the registry in the image's name.
	registry string
	// flags are containerd's.
	flags string
	// hasPullSecret gives the pull a login for the image's registry, as a pod's pull secret does.
	hasPullSecret bool
}

func requirePassword(w http.ResponseWriter, r *http.Request) bool {
	if _, given, _ := r.BasicAuth(); given == password {
		return true
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="mirror"`)
	w.WriteHeader(http.StatusUnauthorized)
	return false
}

// useMirror writes a hosts.toml with one mirror.
func useMirror(address, settings string) node {
	write(configFile, usesCertsDir)
	write(hostsFile, fmt.Sprintf("[host.%q]\n%s\n", address, settings))
	return node{registry: upstream}
}

// pushImage pushes an image that the node has never seen. It returns its name without a registry, and its digest.
func pushImage() (name, digest string) {
	GinkgoHelper()
	tag, dir := rand.String(10), path.Join("opt/lib/modules", lab.Guest.Release)
	image := Must(images.New(nil,
		images.File{Name: path.Join(dir, "hello.ko"), Data: Must(lab.Guest.Module(lab.Guest.Series, "hello"))},
		images.File{Name: path.Join(dir, "tag"), Data: []byte(tag)}))
	Must(lab.Push(ctx, "hello:"+tag, image))
	return "/hello:" + tag, Must(image.Digest()).String()
}

// pullWithBoth returns containerd's error or its digests for an image, and the worker's status for the same image.
func pullWithBoth(n node, image string) (digests []string, status v1beta1.NodeModulesConfigStatus, err error) {
	GinkgoHelper()
	entry := v1beta1.NodeModuleSpec{Config: v1beta1.ModuleConfig{
		KernelVersion: lab.Guest.Release, ContainerImage: image, Modprobe: v1beta1.ModprobeSpec{ModuleName: "hello"},
	}}
	entry.ModuleRef = v1beta1.ModuleRef{Namespace: "drv", Name: "hello"}
	request := &cri.PullImageRequest{Image: &cri.ImageSpec{Image: image}}
	if n.hasPullSecret {
		request.Auth, entry.PullSecret = &cri.AuthConfig{Username: "u", Password: password}, "hello"
		// No hooks run here, and the worker also uses the logins that it finds in the shared Secret.
		set := credentials.Set{Logins: []credentials.Login{{Scope: n.registry, Username: "u", Password: password}}}
		k.SetSecret(v1beta1.Namespace, credentials.SecretName, map[string][]byte{"hello": []byte(fixture.JSON(set))})
	}
	containerd := startContainerd(n.flags)
	_, err = containerd.PullImage(ctx, request)
	stored := Must(containerd.ImageStatus(ctx, &cri.ImageStatusRequest{Image: request.Image}))
	DeferCleanup(func() { Expect(ask().Modules).To(BeEmpty()) })
	return stored.GetImage().GetRepoDigests(), ask(entry), err
}

var _ = Describe("containerd and the worker", Label("long"), func() {
	DescribeTable("pull the same image with",
		func(setUp func() node) {
			n := setUp()
			name, digest := pushImage()
			digests, status, err := pullWithBoth(n, n.registry+name)
			Expect(err).NotTo(HaveOccurred(), "containerd's pull")
			Expect(digests).To(ConsistOf(n.registry + "/hello@" + digest))
			Expect(status.Pending).To(BeEmpty())
			Expect(status.Modules).To(ConsistOf(HaveField("ImageDigest", digest)))
			Expect(sh("cat /proc/modules")).To(MatchRegexp(`(?m)^hello `))
		},
		Entry("override_path, on a mirror that answers nothing but requests for images", func() node {
			m := startMirror(func(w http.ResponseWriter, r *http.Request) bool {
				rest, found := strings.CutPrefix(r.URL.Path, "/v2/proxy/hello/")
				if !found {
					http.NotFound(w, r)
				}
				r.URL.Path = "/v2/hello/" + rest
				return found
			})
			return useMirror(m.url()+"/v2/proxy", "override_path = true\nskip_verify = true")
		}),
		Entry("a CA that is an absolute symbolic link", func() node {
			m := startMirror(nil)
			write("/etc/pki/corp/ca.pem", m.ca)
			n := useMirror(m.url(), "ca = 'ca.crt'")
			link := path.Join(path.Dir(hostsFile), "ca.crt")
			sh("ln -s /etc/pki/corp/ca.pem " + link)
			DeferCleanup(func() { sh("rm " + link) })
			return n
		}),
		Entry("a CA outside /etc", func() node {
			m := startMirror(nil)
			write("/usr/local/share/corp/ca.pem", m.ca)
			return useMirror(m.url(), "ca = '/usr/local/share/corp/ca.pem'")
		}),
		Entry("a CA that is only in the node's trust store", func() node {
			m := startMirror(nil)
			write("/etc/ssl/certs/ca-certificates.crt", m.ca)
			write(configFile, usesCertsDir)
			return node{registry: m.host}
		}),
		Entry("inline mirrors", func() node {
			m := startMirror(nil)
			write("/var/lib/corp/ca.pem", m.ca)
			write(configFile, registrySection+fmt.Sprintf(`
				mirrors.%q.endpoint = ["http://127.0.0.1:1", %q]
				configs.%q.tls.ca_file = "/var/lib/corp/ca.pem"`, upstream, m.url(), m.host))
			return node{registry: upstream}
		}),
		Entry("imports", func() node {
			write(configFile, "version = 2\nimports = ['/etc/containerd/conf.d/*.toml']")
			write("/etc/containerd/conf.d/10-more.toml", "version = 2\nimports = ['../registries.toml']")
			write("/etc/containerd/registries.toml", registrySection+"config_path = '/opt/hosts'")
			write("/opt/hosts/_default/hosts.toml", `[host."http://`+guest.RegistryHost+`"]`)
			return node{registry: upstream}
		}),
		Entry("localhost:5000 over HTTP, and no configuration", func() node {
			forwardInGuest("127.0.0.1:5000", guest.RegistryHost)
			return node{registry: "localhost:5000"}
		}),
		Entry("k3s's certs.d, beside a config.toml in /etc that is not in use", func() node {
			const dir = "/var/lib/rancher/k3s/agent/etc/containerd"
			m := startMirror(requirePassword)
			write(configFile, usesCertsDir)
			write("/etc/rancher/k3s/ca.pem", m.ca)
			write(dir+"/config.toml", registrySection+fmt.Sprintf(`config_path = "%s/certs.d"
				configs.%q.auth = {username = "u", password = %q}`, dir, m.host, password))
			write(dir+"/certs.d/"+upstream+"/hosts.toml", fmt.Sprintf(`server = "https://%s/v2"
				capabilities = ["pull", "resolve", "push"]
				[host."%s/v2"]
				capabilities = ["pull", "resolve"]
				ca = ["/etc/rancher/k3s/ca.pem"]`, upstream, m.url()))
			return node{registry: upstream, flags: "-c " + dir + "/config.toml"}
		}),
		Entry("a login for the mirror in config.toml", func() node {
			m := startMirror(requirePassword)
			login := base64.StdEncoding.EncodeToString([]byte("u:" + password))
			write(configFile, usesCertsDir+fmt.Sprintf("configs.%q.auth.auth = %q", m.host, login))
			write(hostsFile, fmt.Sprintf("[host.%q]\nskip_verify = true", m.url()))
			return node{registry: upstream}
		}),
		Entry("a login for the mirror in a header", func() node {
			m := startMirror(requirePassword)
			login := base64.StdEncoding.EncodeToString([]byte("u:" + password))
			return useMirror(m.url(), "skip_verify = true\nheader.authorization = 'Basic "+login+"'")
		}),
		Entry("a login for the mirror in the image's pull secret", func() node {
			n := useMirror(startMirror(requirePassword).url(), "skip_verify = true")
			n.hasPullSecret = true
			return n
		}),
	)

	It("both refuse a mirror whose CA the node does not have", func() {
		n := useMirror(startMirror(nil).url(), "")
		name, _ := pushImage()
		_, status, err := pullWithBoth(n, upstream+name)
		Expect(err).To(HaveOccurred())
		Expect(sh("cat /var/log/containerd.log")).To(ContainSubstring("unknown authority"))
		Expect(status.Pending).To(ConsistOf(HaveField("Message", ContainSubstring("unknown authority"))))
	})
})
