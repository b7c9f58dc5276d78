package node_test

import (
	"crypto/tls"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/guest"
)

// privateRegistry puts TLS and a password in front of the registry. It returns its address and its CA.
func privateRegistry(password string) (string, []byte) {
	host, _, _ := net.SplitHostPort(guest.RegistryHost)
	certificate, key, err := certutil.GenerateSelfSignedCertKey(host, nil, nil)
	Expect(err).NotTo(HaveOccurred())
	listener := Must(tls.Listen("tcp", host+":0", &tls.Config{Certificates: []tls.Certificate{Must(tls.X509KeyPair(certificate, key))}}))
	registry := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: guest.RegistryHost})
	registry.Transport = &http.Transport{}
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given == password {
			registry.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	})}
	go func() { _ = server.Serve(listener) }()
	DeferCleanup(server.Close)
	return listener.Addr().String(), certificate
}

var _ = It("pulls from a private registry with the trusted CA of the settings, and picks up a rotated secret", Label("long"), func() {
	address, ca := privateRegistry("new")
	setPassword := func(password string) {
		k.Apply(k.Run("create secret docker-registry login --dry-run=client -o yaml --docker-username=u --docker-server=" + address + " --docker-password=" + password))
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
