package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/nodemanager/node-manager/test/rig"
)

const faultsHelp = `Type one of these to cause a fault, or to end it:
  kill NODE, revive NODE      its kubelet stops, or starts again
  block NODE                  a disruption budget keeps a pod there
  refuse, hang or mend IMAGE  no VM is made from it, its Nodes never join, or it works
  stop or start operator      and the same for engines
The images are small, large and broken, and kubectl get nodes lists the Nodes.`

var images = []string{"small", "large", "broken"}

// playgroundFleet has a Cluster with two plain pools, and the images for both engines.
func playgroundFleet() string {
	manifests := rig.Cluster("shop", "prod", rig.Version)
	for _, image := range images {
		manifests += rig.MachineTemplate("shop", image) + rig.MachineClass(image)
	}
	for _, zone := range []string{"a", "b"} {
		pool := rig.Pool{Namespace: "shop", Cluster: "prod", Name: "web-" + zone, Image: "small", Replicas: 2}
		manifests += rig.With(pool.Deployment(), "{metadata: {labels: null}, spec: {template: {spec: {failureDomain: "+zone+"}}}}")
	}
	return manifests
}

// playground is a fleet for people to try things on.
type playground struct {
	rig.Product
	// stop ends the operator, and resume starts the engines again. Each is nil while there is nothing to do.
	stop   func()
	resume func() error
}

func play(ctx context.Context, product rig.Product, kubeconfig string) (err error) {
	p := &playground{Product: product}
	p.Cloud.Set("broken", rig.Refuse)
	if p.stop, err = p.setUp(ctx); err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, p.do(ctx, "stop operator"), p.do(ctx, "start engines"), os.Remove(kubeconfig))
	}()
	config, err := os.ReadFile(p.Kubeconfig)
	if err := errors.Join(err, os.WriteFile(kubeconfig, config, 0o600)); err != nil {
		return err
	}
	say("The playground is ready, and runs until Ctrl-C. In another terminal: export KUBECONFIG=" + kubeconfig + "\n" + faultsHelp)
	lines := make(chan string)
	go func() {
		for input := bufio.NewScanner(os.Stdin); input.Scan(); {
			lines <- input.Text()
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return nil
		case line := <-lines:
			if err := p.do(ctx, line); err != nil {
				fmt.Println(err)
			} else {
				fmt.Println("done")
			}
		}
	}
}

func (p *playground) setUp(ctx context.Context) (stop func(), err error) {
	if err := p.Apply(ctx, playgroundFleet()); err != nil {
		return nil, err
	}
	if stop, err = p.Operate(ctx, "--set", "provisioning.enabled=true,provisioning.namespaces={shop}"); err != nil {
		return nil, err
	}
	// The machines of a Cluster that is new take a while to be seen.
	if err := rig.Until(ctx, rig.Patience, func() error { return p.Run(ctx, "status", "--wait", "1m", "--settle", "1s").Err() }); err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}

func (p *playground) do(ctx context.Context, line string) (err error) {
	verb, name, _ := strings.Cut(strings.TrimSpace(line), " ")
	fault, isFault := map[string]rig.Fault{"refuse": rig.Refuse, "hang": rig.Hang, "mend": rig.None}[verb]
	switch command := verb + " " + name; {
	case isFault && slices.Contains(images, name):
		p.Cloud.Set(name, fault)
	case verb == "kill":
		err = p.Cloud.Kill(name)
	case verb == "revive":
		err = p.Cloud.Revive(name)
	case verb == "block":
		_, err = p.BlockDrain(ctx, name)
	case command == "stop operator" && p.stop != nil:
		p.stop()
		p.stop = nil
	case command == "start operator" && p.stop == nil:
		p.stop, err = p.StartOperator(ctx)
	case command == "stop engines" && p.resume == nil:
		p.resume, err = p.StopControllers(context.WithoutCancel(ctx))
	case command == "start engines" && p.resume != nil:
		err, p.resume = p.resume(), nil
	case name != "operator" && name != "engines":
		err = fmt.Errorf("%q is no command of the playground\n%s", line, faultsHelp)
	}
	return err
}
