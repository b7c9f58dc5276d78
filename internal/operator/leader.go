package operator

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/kernelmodules/kernel-modules/internal/controller/settings"
	"github.com/kernelmodules/kernel-modules/internal/kubeconfig"
)

// WhileLeading waits for the Lease, and then calls run. The Lease is given back only when run has
// returned. If it is lost, WhileLeading returns at once, and the process has to end.
func WhileLeading(stopped context.Context, namespace string, run func(stopped context.Context) error) error {
	core, err := kubeconfig.Connect()
	if err != nil {
		return err
	}
	host, _ := os.Hostname()
	leading, ended := make(chan struct{}), make(chan struct{})
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: namespace, Name: settings.ModuleName}, Client: core.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + rand.Text()},
		},
		LeaseDuration: 30 * time.Second, RenewDeadline: 25 * time.Second, RetryPeriod: 3 * time.Second, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(context.Context) { close(leading) }, OnStoppedLeading: func() { close(ended) }},
	})
	if err != nil {
		return err
	}
	campaign, resign := context.WithCancel(context.WithoutCancel(stopped))
	go elector.Run(campaign)
	defer func() {
		resign()
		<-ended
	}()

	select {
	case <-stopped.Done():
		return nil
	case <-leading:
	}
	result := make(chan error, 1)
	go func() { result <- run(stopped) }()
	select {
	case err := <-result:
		return err
	case <-ended:
		return errors.New("the Lease is lost")
	}
}
