package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

// The API versions of the engines.
var (
	CAPI = schema.GroupVersion{Group: "cluster.x-k8s.io", Version: "v1beta2"}
	MCM  = schema.GroupVersion{Group: "machine.sapcloud.io", Version: "v1alpha1"}
)

// Group is a NodeGroup with 1 to 3 machines of that image in zones a and b, and no soak. With no Cluster it is MCM's.
func Group(name, cluster, image string) string {
	engine := "classReference: {kind: MachineClass, name: " + image + "}"
	if cluster != "" {
		engine = fmt.Sprintf("classReference: {kind: SimMachineTemplate, name: %s}, capi: {clusterName: %s, version: %s, bootstrap: {kind: SimConfigTemplate, name: workers}}", image, cluster, Version)
	}
	return fmt.Sprintf(`
apiVersion: deckhouse.io/v1
kind: NodeGroup
metadata: {name: %s}
spec: {nodeType: CloudEphemeral, rollout: {soak: 0s}, cloudInstances: {minPerZone: 1, maxPerZone: 3, zones: [a, b], %s}}
---
`, name, engine)
}

// With merges YAML into one manifest. A null removes a field.
func With(manifest, patch string) string {
	base, baseErr := yaml.YAMLToJSON([]byte(manifest))
	change, changeErr := yaml.YAMLToJSON([]byte(patch))
	merged, mergeErr := jsonpatch.MergePatch(base, change)
	written, err := yaml.JSONToYAML(merged)
	if err := errors.Join(baseErr, changeErr, mergeErr, err); err != nil {
		panic(err)
	}
	return string(written) + "---\n"
}

// Machines names those in a namespace by their MachineDeployment, of either engine, in order.
func (r *Rig) Machines(ctx context.Context, namespace string) (map[string][]string, error) {
	byPool := map[string][]string{}
	for engine, labels := range map[schema.GroupVersion][]string{CAPI: {CAPI.Group + "/deployment-name"}, MCM: {"name", "pool"}} {
		var machines metav1.PartialObjectMetadataList
		machines.SetGroupVersionKind(engine.WithKind("MachineList"))
		if err := r.Client.List(ctx, &machines, client.InNamespace(namespace)); err != nil {
			return nil, err
		}
		for _, machine := range machines.Items {
			for _, label := range labels {
				if pool := machine.Labels[label]; pool != "" {
					byPool[pool] = append(byPool[pool], machine.Name)
				}
			}
		}
	}
	return byPool, nil
}

// Replaced names the pools that have machines before and after, and none that they had before.
func Replaced(before, after map[string][]string) (pools []string) {
	for pool, now := range after {
		if len(before[pool]) > 0 && !slices.ContainsFunc(now, func(machine string) bool { return slices.Contains(before[pool], machine) }) {
			pools = append(pools, pool)
		}
	}
	return pools
}

// Kubectl runs the real one as an administrator, and returns all that it prints.
func (r *Rig) Kubectl(ctx context.Context, args ...string) (string, error) {
	return r.Tool(ctx, "kubectl", args...)
}

// Tool is the same for any program that lies beside it, such as helm.
func (r *Rig) Tool(ctx context.Context, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), name), args...)
	cmd.Env = []string{"HOME=" + r.dir, "KUBECONFIG=" + r.Kubeconfig, "KUBECTL_APPLYSET=true"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", name, strings.Join(args, " "), err, out)
	}
	return string(out), err
}
