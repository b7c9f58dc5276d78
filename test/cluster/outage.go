package cluster

import "context"

// This file lets a test take the API server away and bring it back.

// apiServer is the API server's index in Cluster.processes. It comes after etcd, and before the controllers.
const apiServer = 1

// StopAPIServer kills the API server. All other programs keep running, unless they exit because it has gone.
func (c *Cluster) StopAPIServer() {
	c.processes[apiServer].Stop()
}

// RestartAPIServer kills the API server if it runs, starts it again with the same address and data,
// and waits until it is ready.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	if err := c.restart(apiServer); err != nil {
		return err
	}
	return c.processes[apiServer].WaitFor(ctx, "the API server", startTimeout, func(ctx context.Context) error {
		return c.Core.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

// RestartControlPlane brings everything back after StopAPIServer. It restarts the API server, the controllers and the
// operator, and waits until the operator has run the module once. After StopOperator, it starts no operator.
//
// It also restarts the programs that still run, because they may be about to exit, or be in a long back-off.
func (c *Cluster) RestartControlPlane(ctx context.Context) error {
	if err := c.RestartAPIServer(ctx); err != nil {
		return err
	}
	for controller := apiServer + 1; controller < len(c.processes); controller++ {
		if err := c.restart(controller); err != nil {
			return err
		}
	}
	if c.operator == nil {
		return nil
	}
	return c.StartOperator(ctx, c.release)
}

func (c *Cluster) restart(index int) error {
	c.processes[index].Stop()
	process, err := c.processes[index].again()
	if err == nil {
		c.processes[index] = process
	}
	return err
}
