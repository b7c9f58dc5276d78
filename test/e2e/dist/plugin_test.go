package dist_test

import (
	"os/exec"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

var _ = It("kubectl-kmod installs with go install, and works and completes as a plugin", Label("long"), func() {
	const module = "github.com/kernelmodules/kernel-modules"
	work := GinkgoT().TempDir()
	bin := filepath.Join(work, "bin")
	// The script turns the working tree into a git repository, and installs from it.
	// It uses a separate module cache, so that this version does not end up in the user's cache.
	install := exec.Command("bash", "-euc", `
		export GIT_CONFIG_GLOBAL=$1/gitconfig GOPROXY=file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)
		git config --global user.name test && git config --global user.email test@example.com
		git config --global url."file://$1/repository".insteadOf https://$2
		git init -q "$1/repository"
		git --git-dir="$1/repository/.git" --work-tree=. add go.mod go.sum api cmd hooks internal
		git -C "$1/repository" commit -qm test && git -C "$1/repository" tag v0.0.1
		GOMODCACHE=$1/modules GOBIN=$1/bin GONOPROXY=$2 GOSUMDB=off GOFLAGS="${GOFLAGS:-} -modcacherw" \
			go install -ldflags='-s -w' "$2/cmd/kubectl-kmod@v0.0.1"
		ln -s kubectl-kmod "$1/bin/kubectl_complete-kmod"`, "-", work, module)
	install.Dir = checkout.Path()
	output, err := install.CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", output)

	kubectl := func(args ...string) string {
		env := []string{"PATH=" + bin, "KUBECONFIG=" + filepath.Join(k.Dir, "admin.kubeconfig")}
		return Must(Output(dir, env, filepath.Join(k.Bin, "kubectl"), args...))
	}
	ref := k.Create(fixture.Module("default", "completed", "a:1", fixture.Selector{}))
	k.WaitReady(ref, 2)
	Expect(kubectl("kmod", "status")).To(MatchRegexp(`completed +True +2/2`))
	Expect(kubectl("__complete", "kmod", "roll")).To(ContainSubstring("\nrollout\t"))
	Expect(kubectl("__complete", "kmod", "explain", "")).To(ContainSubstring("\ncompleted\n"))
	Expect(kubectl("kmod", "completion", "bash")).To(ContainSubstring("complete -o default"))
	k.Delete(ref)
	k.WaitGone(ref)
})
