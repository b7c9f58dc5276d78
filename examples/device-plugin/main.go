// Command device-plugin offers /dev/widget to pods, as the resource example.com/widget.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	api "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"
)

const (
	device   = "/dev/widget"
	resource = "example.com/widget"
	endpoint = "widget.sock"
	// shares is how many pods may use the device at once.
	shares = 4
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	// Like most real plugins, this one keeps the device open, so the kernel module cannot be unloaded while it runs.
	held, err := os.Open(device)
	if err != nil {
		return err
	}
	defer held.Close()
	for ctx.Err() == nil && err == nil {
		err = serve(ctx)
	}
	return err
}

// serve registers the plugin with the kubelet, and serves it until ctx ends or the kubelet restarts.
func serve(ctx context.Context) error {
	socket := filepath.Join(api.DevicePluginPath, endpoint)
	_ = os.Remove(socket)
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	server := grpc.NewServer()
	api.RegisterDevicePluginServer(server, &plugin{})
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	if err := register(ctx); err != nil {
		return err
	}
	// When the kubelet restarts, it removes the socket of every plugin.
	for ctx.Err() == nil && exists(socket) {
		time.Sleep(time.Second)
	}
	return nil
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}

func register(ctx context.Context) error {
	conn, err := grpc.NewClient("unix://"+api.KubeletSocket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	request := &api.RegisterRequest{Version: api.Version, Endpoint: endpoint, ResourceName: resource}
	_, err = api.NewRegistrationClient(conn).Register(ctx, request, grpc.WaitForReady(true))
	return errors.Join(err, conn.Close())
}

type plugin struct {
	api.UnimplementedDevicePluginServer
}

func (*plugin) GetDevicePluginOptions(context.Context, *api.Empty) (*api.DevicePluginOptions, error) {
	return &api.DevicePluginOptions{}, nil
}

func (*plugin) ListAndWatch(_ *api.Empty, stream api.DevicePlugin_ListAndWatchServer) error {
	response := &api.ListAndWatchResponse{}
	for i := range shares {
		response.Devices = append(response.Devices, &api.Device{ID: fmt.Sprint("share-", i), Health: api.Healthy})
	}
	if err := stream.Send(response); err != nil {
		return err
	}
	<-stream.Context().Done()
	return nil
}

func (*plugin) Allocate(_ context.Context, request *api.AllocateRequest) (*api.AllocateResponse, error) {
	response := &api.AllocateResponse{}
	for range request.ContainerRequests {
		response.ContainerResponses = append(response.ContainerResponses, &api.ContainerAllocateResponse{
			Devices: []*api.DeviceSpec{{HostPath: device, ContainerPath: device, Permissions: "r"}},
		})
	}
	return response, nil
}
