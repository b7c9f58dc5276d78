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
	"github.com/kernelmodules/kernel-modules/internal/kube/kubeclient"
)

// WhileLeading waits until this process holds the Lease, and then calls run. It releases the Lease only after run has
// returned. If the Lease is lost, WhileLeading returns without waiting for run, and the caller must end the process.
func WhileLeading(stopped context.Context, namespace string, run func(stopped context.Context) error) error {
	leading, ended := make(chan struct{}), make(chan struct{})
	elector, err := newElector(namespace, leaderelection.LeaderCallbacks{
		OnStartedLeading: func(context.Context) { close(leading) },
		OnStoppedLeading: func() { close(ended) },
	})
	if err != nil {
		return err
	}
	// The election outlives stopped, so that no other replica starts while run is still shutting down.
	election, endElection := context.WithCancel(context.WithoutCancel(stopped))
	go elector.Run(election)
	defer func() {
		endElection()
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

func newElector(namespace string, callbacks leaderelection.LeaderCallbacks) (*leaderelection.LeaderElector, error) {
	client, err := kubeclient.Connect()
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	return leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: namespace, Name: settings.ModuleName},
			Client:     client.Core.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + rand.Text()},
		},
		LeaseDuration:   30 * time.Second,
		RenewDeadline:   25 * time.Second,
		RetryPeriod:     3 * time.Second,
		ReleaseOnCancel: true,
		Callbacks:       callbacks,
	})
}
