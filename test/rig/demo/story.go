package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nodemanager/node-manager/test/rig"
)

type demo struct {
	rig.Product
	ctx context.Context
}

// scene is a change, and what status says once it has had its effect.
type scene struct {
	narration string
	act       func() error
	args      []string
	// shows is a regular expression.
	shows string
}

func (d demo) tell() error {
	general := rig.With(rig.Group("general", "", "small"), "spec: {rollout: {deadline: 20s}, cloudInstances: {zoneClasses: {b: small-b}}}")
	broken := rig.With(general, "spec: {cloudInstances: {classReference: {name: typo}, zoneClasses: {b: typo-b}}}")
	web := rig.Pool{Namespace: "shop", Cluster: "prod", Name: "web", Image: "large", Replicas: 2}
	var victim string
	unhealthy := []string{"--unhealthy"}
	for _, s := range []scene{
		{"The operator runs. It makes MCM pools of a NodeGroup with two zones. A Cluster API pool is created by hand.", func() error {
			return d.Apply(d.ctx, general+rig.MachineClass("small")+rig.MachineClass("small-b")+rig.MachineClass("typo")+rig.MachineClass("typo-b")+rig.Cluster("shop", "prod", rig.Version)+web.Manifests())
		}, nil, `web-\S+.*: Booting`},
		{"Their nodes join.", func() error {
			return errors.Join(d.kubectl("wait", "ng/general", "--for=condition=Ready", "--timeout=3m"), d.kubectl("get", "ng"))
		}, nil, `prod .*Healthy(?s).*: 3 Healthy\.`},
		{"The group is to get an image that does not exist. The plan says what that would replace, and in which order.", func() error {
			return d.plan(broken)
		}, unhealthy, `: 3 Healthy\.`},
		{"It is applied all the same. It stops in zone a, and undoes itself at the deadline, which is 20 seconds here.", func() error {
			d.Cloud.Set("typo", rig.Refuse)
			return errors.Join(d.Apply(d.ctx, broken), d.run(1, "rollout", "status", "general", "--watch"), d.run(0, "rollout", "status", "general"))
		}, unhealthy, `RolloutFailed`},
		{"The change is taken back. No machine was lost.", func() error { return d.Apply(d.ctx, general) }, unhealthy, `^[^\n]*: 3 Healthy\.`},
		{"web is asked for a third machine, and the cloud refuses. A node of general dies.", func() error {
			d.Cloud.Set(web.Image, rig.Refuse)
			web.Replicas, victim = 3, d.Cloud.VMs("small")[0]
			return errors.Join(d.Apply(d.ctx, web.Deployment()), d.Cloud.Kill(victim))
		}, unhealthy, `(?s)Kubelet stopped.*vCPU quota`},
		{"Both are mended. Then etcd loses its quorum, which no pool shows.", func() error {
			d.Cloud.Set(web.Image, rig.None)
			d.Cloud.Set("prod-control-plane", rig.NoQuorum)
			return d.Cloud.Revive(victim)
		}, nil, `(?s)quorum.*: 3 Healthy\.`},
		{"The quorum is back. The group general is deleted, and with it its pools. MCM stays until their last VM has gone.", func() error {
			d.Cloud.Set("prod-control-plane", rig.None)
			return errors.Join(d.awaitMCM(true), d.Delete(d.ctx, general), d.awaitMCM(false))
		}, nil, `prod .*Healthy(?s).*: 1 Healthy\.`},
	} {
		say(s.narration)
		if err := s.act(); err != nil {
			return err
		}
		if err := d.show(s); err != nil {
			return err
		}
	}
	say("That is all. Cleaning up.")
	return nil
}

func (d demo) show(s scene) error {
	args := append([]string{"status"}, s.args...)
	return rig.Until(d.ctx, rig.Patience, func() error {
		result := d.Run(d.ctx, args...)
		if !regexp.MustCompile(s.shows).MatchString(result.Stdout) {
			return fmt.Errorf("status does not show %s:\n%s%s", s.shows, result.Stdout, result.Stderr)
		}
		fmt.Printf("\n$ node-manager %s\n%s", strings.Join(args, " "), result.Stdout)
		return nil
	})
}

func (d demo) kubectl(args ...string) error {
	out, err := d.Kubectl(d.ctx, args...)
	fmt.Printf("\n$ kubectl %s\n%s", strings.Join(args, " "), out)
	return err
}

// run shows a command, and wants that exit code.
func (d demo) run(code int, args ...string) error {
	fmt.Printf("\n$ node-manager %s\n", strings.Join(args, " "))
	result := d.Run(d.ctx, args...)
	if fmt.Print(result.Stdout); result.Code != code {
		return fmt.Errorf("exit %d: %s", result.Code, result.Stderr)
	}
	return nil
}

func (d demo) plan(group string) error {
	file := filepath.Join(filepath.Dir(d.Kubeconfig), "general.yaml")
	err := os.WriteFile(file, []byte(group), 0o600)
	result := d.Run(d.ctx, "plan", "-f", file)
	fmt.Printf("\n$ node-manager plan -f general.yaml\n%s", result.Stdout)
	return errors.Join(err, result.Err())
}

func (d demo) awaitMCM(deployed bool) error {
	state := map[bool]string{true: "exists", false: "is gone"}[deployed]
	return rig.Until(d.ctx, rig.Patience, func() error {
		err := d.Client.Get(d.ctx, client.ObjectKey{Namespace: rig.MachineNamespace, Name: "machine-controller-manager"}, &appsv1.Deployment{})
		if deployed && err == nil || !deployed && apierrors.IsNotFound(err) {
			fmt.Printf("The operator's Deployment of MCM %s.\n", state)
			return nil
		}
		return errors.Join(errors.New("waiting until MCM's Deployment "+state), err)
	})
}
