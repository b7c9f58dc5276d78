package node_test

import (
	"encoding/json"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/guest"
)

var _ = It("pulls from a private registry with the setting trustedCA, and a rotated secret", Label("long"), func() {
	address, ca, err := lab.StartPrivateRegistry("new")
	Expect(err).NotTo(HaveOccurred())
	setPassword := func(password string) {
		login := "--docker-username=u --docker-server=" + address + " --docker-password=" + password
		k.Apply(k.Run("create secret docker-registry login --dry-run=client -o yaml " + login))
	}
	setPassword("old")
	m := module("kbase")
	mapping := &m.Spec.ModuleLoader.Container.KernelMappings[0]
	mapping.ContainerImage = strings.Replace(mapping.ContainerImage, guest.RegistryHost, address, 1)
	m.Spec.ImageRepoSecret = &corev1.LocalObjectReference{Name: "login"}
	ref := k.Create(m)
	k.Status(ref, NotReady(v1beta1.ReasonImagePullFailed, "certificate", guest.NodeName))

	k.Apply(`{apiVersion: deckhouse.io/v1alpha1, kind: ModuleConfig, metadata: {name: kernel-modules},
  spec: {enabled: true, version: 1, settings: {trustedCA: ` + string(Must(json.Marshal(string(ca)))) + `}}}`)
	k.Status(ref, NotReady(v1beta1.ReasonImagePullFailed, "access is denied", guest.NodeName))
	setPassword("new")
	k.WaitReady(ref, 1)
	k.Delete(ref)
	k.WaitGone(ref)
})
