package rig

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"

	setsapp "github.com/gardener/machine-controller-manager/cmd/machine-controller-manager/app"
	setsoptions "github.com/gardener/machine-controller-manager/cmd/machine-controller-manager/app/options"
	mcmv1 "github.com/gardener/machine-controller-manager/pkg/apis/machine/v1alpha1"
	machinesapp "github.com/gardener/machine-controller-manager/pkg/util/provider/app"
	machinesoptions "github.com/gardener/machine-controller-manager/pkg/util/provider/app/options"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/status"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
)

// asMCM makes the program run MCM's half for pools and sets. Each half writes to
// client-go's global scheme as it starts, so they cannot share a process.
const asMCM = "RIG_RUN_AS_MCM"

func init() {
	if os.Getenv(asMCM) == "" {
		return
	}
	sets := setsoptions.NewMCMServer()
	if err := parse(sets.AddFlags, os.Args[1:]); err != nil {
		klog.Exit(err)
	}
	go func() { klog.Exit(setsapp.Run(sets)) }()
	// Its input ends with the rig, however that ends.
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

func parse(addFlags func(*pflag.FlagSet), args []string) error {
	flags := pflag.NewFlagSet("mcm", pflag.ContinueOnError)
	addFlags(flags)
	return flags.Parse(args)
}

func (r *Rig) mcmArgs(ctx context.Context) ([]string, error) {
	port, err := freePort(ctx)
	return []string{
		"--control-kubeconfig=" + r.Kubeconfig, "--target-kubeconfig=" + r.Kubeconfig, "--namespace=" + MachineNamespace,
		"--address=127.0.0.1", "--port=" + port, "--leader-elect=false",
	}, err
}

func (r *Rig) startMCM(ctx context.Context) error {
	args, argsErr := r.mcmArgs(ctx)
	self, selfErr := os.Executable()
	sets := exec.CommandContext(ctx, self, args...)
	sets.Env, sets.Stderr = []string{asMCM + "=1"}, r.log
	_, pipeErr := sets.StdinPipe()
	if err := errors.Join(argsErr, selfErr, pipeErr, r.Apply(ctx, Namespace(MachineNamespace))); err != nil {
		return err
	}
	if err := sets.Start(); err != nil {
		return err
	}
	r.mcm = sets.Process
	go func() { klog.ErrorS(sets.Wait(), "MCM has stopped") }()
	return nil
}

// startMCMProvider runs MCM's half for Machines. It returns once that has a metric of
// them, and so has done with the global scheme, which Cluster API reads.
func (r *Rig) startMCMProvider(ctx context.Context) error {
	machines := machinesoptions.NewMCServer()
	args, err := r.mcmArgs(ctx)
	if err := errors.Join(err, parse(machines.AddFlags, args)); err != nil {
		return err
	}
	go func() { klog.ErrorS(machinesapp.Run(machines, mcmDriver{r.Cloud}), "MCM's provider has stopped") }()
	return Until(ctx, Patience, func() error {
		families, _ := prometheus.DefaultGatherer.Gather()
		for _, family := range families {
			if family.GetName() == "mcm_machine_items_total" {
				return nil
			}
		}
		return errors.New("MCM's provider has not started")
	})
}

// mcmDriver is the cloud as MCM calls it.
type mcmDriver struct{ cloud *Cloud }

func (d mcmDriver) CreateMachine(_ context.Context, request *driver.CreateMachineRequest) (*driver.CreateMachineResponse, error) {
	name := request.Machine.Name
	if err := d.cloud.create(name, imageOf(request.MachineClass), Version); err != nil {
		return nil, status.Error(codes.ResourceExhausted, err.Error())
	}
	return &driver.CreateMachineResponse{ProviderID: providerID(name), NodeName: name}, nil
}

func imageOf(class *mcmv1.MachineClass) string {
	var spec simSpec
	// A class that has no image gets the one with no name.
	_ = json.Unmarshal(class.ProviderSpec.Raw, &spec)
	return spec.Image
}

func (d mcmDriver) GetMachineStatus(_ context.Context, request *driver.GetMachineStatusRequest) (*driver.GetMachineStatusResponse, error) {
	name := request.Machine.Name
	if !d.cloud.has(name) {
		return nil, status.Error(codes.NotFound, "no such VM")
	}
	return &driver.GetMachineStatusResponse{ProviderID: providerID(name), NodeName: name}, nil
}

func (d mcmDriver) DeleteMachine(_ context.Context, request *driver.DeleteMachineRequest) (*driver.DeleteMachineResponse, error) {
	d.cloud.destroy(request.Machine.Name)
	return &driver.DeleteMachineResponse{}, nil
}

func (mcmDriver) InitializeMachine(context.Context, *driver.InitializeMachineRequest) (*driver.InitializeMachineResponse, error) {
	return nil, status.Error(codes.Unimplemented, "a VM needs no initialization")
}

// ListMachines lists none, since MCM asks only in order to delete VMs that have no Machine.
func (mcmDriver) ListMachines(context.Context, *driver.ListMachinesRequest) (*driver.ListMachinesResponse, error) {
	return &driver.ListMachinesResponse{}, nil
}

func (mcmDriver) GetVolumeIDs(context.Context, *driver.GetVolumeIDsRequest) (*driver.GetVolumeIDsResponse, error) {
	return &driver.GetVolumeIDsResponse{}, nil
}
