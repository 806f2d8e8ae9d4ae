package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/input"
	"github.com/nodemanager/node-manager/internal/kube/settings"
)

// checked is a string flag that refuses a wrong value as it is parsed.
type checked struct {
	value *string
	check func(string) error
}

func (c checked) String() string { return *c.value }
func (c checked) Type() string   { return "string" }

func (c checked) Set(value string) error {
	*c.value = value
	return c.check(value)
}

// OutputFlag adds -o. The first format is the default.
func OutputFlag(cmd *cobra.Command, formats ...string) *string {
	format, choices := formats[0], strings.Join(formats, ", ")
	cmd.Flags().VarP(checked{&format, func(value string) error {
		if !slices.Contains(formats, value) {
			return fmt.Errorf("want one of %s", choices)
		}
		return nil
	}}, "output", "o", "output format: "+choices)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output",
		cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)))
	return &format
}

// NamespaceFlag adds --namespace.
func NamespaceFlag(cmd *cobra.Command) *string {
	return namespaceFlag(cmd, "namespace", "namespace of the operator, its settings and its Helm release")
}

func namespaceFlag(cmd *cobra.Command, name, usage string) *string {
	namespace := module.Name
	cmd.Flags().Var(checked{&namespace, func(value string) error {
		if len(validation.IsDNS1123Label(value)) > 0 {
			return errors.New("want a namespace's name: lower-case letters, digits and dashes")
		}
		return nil
	}}, name, usage)
	return &namespace
}

// TargetFlags adds --kubeconfig and --context.
func TargetFlags(cmd *cobra.Command) *apiserver.Target {
	var target apiserver.Target
	cmd.Flags().StringVar(&target.Kubeconfig, "kubeconfig", "", "kubeconfig file, as for kubectl")
	cmd.Flags().StringVar(&target.Context, "context", "", "kubeconfig context, as for kubectl")
	return &target
}

// SettingsFlags adds --settings and --set. The layers come in the order in which
// they override each other.
func SettingsFlags(cmd *cobra.Command) func() ([]settings.Layer, error) {
	paths := cmd.Flags().StringArray("settings", nil, "YAML file of settings, with keys below nodeManager")
	expressions := cmd.Flags().StringArray("set", nil, "key=value, as for helm; overrides --settings (repeatable)")
	return func() ([]settings.Layer, error) {
		files, err := input.ReadFiles(*paths, cmd.InOrStdin())
		if err != nil {
			return nil, err
		}
		var layers []settings.Layer
		for _, file := range files {
			fromFile, err := settings.FromFile(file)
			if err != nil {
				return nil, err
			}
			layers = append(layers, fromFile...)
		}
		for _, expression := range *expressions {
			layer, err := settings.FromSet(expression)
			if err != nil {
				return nil, err
			}
			layers = append(layers, layer)
		}
		return layers, nil
	}
}
