package plan

import (
	"slices"

	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/core/plan"
	"github.com/nodemanager/node-manager/internal/kube/settings"
)

// readSettings finds those that are in force now, and once the files are applied. It needs the files that are
// compared with, and nothing of a cluster's state.
func (p *planCommand) readSettings(in *plan.Input) error {
	p.from.Applied = in.Objects
	former, decided, err := p.from.InForce()
	if err != nil {
		return err
	}
	if in.Settings = former; slices.ContainsFunc(in.Files, p.from.IsSettings) {
		p.from.Applied, in.Former = in.Files, &former
		if in.Settings, decided, err = p.from.InForce(); err != nil {
			return err
		}
	}
	// The operator may see a group's change before that of its settings, so former ones that delete pools still count.
	if former.Provisioning.Deletes() {
		in.Settings.Provisioning.Enabled, decided = true, true
		in.Settings.Provisioning.DeletionPolicy = former.Provisioning.DeletionPolicy
	}
	// Settings that are not at hand must not pass for "no change".
	if p.infers = !decided; p.infers {
		in.Settings.Provisioning.Enabled, in.Former = !in.Live, nil
	}
	if p.infers && !in.Live {
		values, err := p.from.Settings()
		in.GuessesPolicy = !settings.DecidesDeletion(values)
		return err
	}
	return nil
}

// inferFromFiles takes the operator to serve the namespaces that groups name.
func inferFromFiles(in *plan.Input) {
	in.Settings = in.Settings.Inferring(in.Facts)
	for _, obj := range slices.Concat(in.Files, in.Objects) {
		if namespace := object.Text(obj, "spec", "cloudInstances", "namespace"); namespace != "" &&
			!slices.Contains(in.Settings.Provisioning.Namespaces, namespace) {
			in.Settings.Provisioning.Namespaces = append(in.Settings.Provisioning.Namespaces, namespace)
		}
	}
}
