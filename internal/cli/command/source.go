package command

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/nodemanager/node-manager/internal/core/derive"
	"github.com/nodemanager/node-manager/internal/core/facts"
	"github.com/nodemanager/node-manager/internal/core/module"
	"github.com/nodemanager/node-manager/internal/core/object"
	"github.com/nodemanager/node-manager/internal/kube/apiserver"
	"github.com/nodemanager/node-manager/internal/kube/input"
	"github.com/nodemanager/node-manager/internal/kube/settings"
)

// Source is the flags by which a command finds its objects and settings.
type Source struct {
	// Installation is the namespace of the operator, whose settings a live command uses.
	Installation *string
	// BesideCluster has the stored settings count although the objects are files.
	BesideCluster bool
	// Applied are objects that are about to be applied, among which may be the settings ConfigMap.
	Applied []*unstructured.Unstructured
	// Lean has the query's Whole and Labels count for files too.
	Lean bool

	cmd            *cobra.Command
	client         *apiserver.Client
	paths, folders *[]string
	target         *apiserver.Target
	layers         func() ([]settings.Layer, error)
}

// SourceFlags adds -f and -k, and the flags for a cluster and for settings.
func SourceFlags(cmd *cobra.Command) *Source {
	s := &Source{
		Installation: ptr.To(module.Name),
		cmd:          cmd,
		paths: cmd.Flags().StringArrayP("filename", "f", nil,
			"file, folder, or - for standard input (repeatable); without it, the current cluster is read"),
		folders: cmd.Flags().StringArrayP("kustomize", "k", nil,
			"folder with a kustomization to build (repeatable); nothing is fetched"),
		target: TargetFlags(cmd),
		layers: SettingsFlags(cmd),
	}
	cobra.CheckErr(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
	cobra.CheckErr(cmd.MarkFlagDirname("kustomize"))
	return s
}

// Live reports whether the objects come from a cluster.
func (s *Source) Live() bool { return len(*s.paths)+len(*s.folders) == 0 }

// WithInstallationFlag adds the flag for a command that has no --namespace of the operator.
func (s *Source) WithInstallationFlag() *Source {
	s.Installation = namespaceFlag(s.cmd, "operator-namespace",
		"namespace of the operator, whose stored settings are used on a live cluster")
	return s
}

// WithManyContexts lets --context be repeated.
func (s *Source) WithManyContexts() *[]string {
	many := pflag.NewFlagSet("", pflag.ContinueOnError)
	contexts := many.StringArray("context", nil, "kubeconfig context, as for kubectl (repeatable)")
	*s.cmd.Flags().Lookup("context") = *many.Lookup("context")
	return contexts
}

// In is the same source in one context of its kubeconfig.
func (s Source) In(context string) *Source {
	s.target = &apiserver.Target{Kubeconfig: s.target.Kubeconfig, Context: context}
	return &s
}

// Settings returns the valid settings that the flags give, laid over those that are
// stored in a live cluster.
func (s *Source) Settings() (settings.Values, error) {
	layers, err := s.layers()
	live := s.Live() || s.BesideCluster
	if err == nil && live {
		err = s.connect(s.cmd.Context())
	}
	if err != nil {
		return nil, err
	}
	// The files' own settings ConfigMap replaces the stored one.
	if i := slices.IndexFunc(s.Applied, s.IsSettings); i >= 0 {
		given, err := settings.Parse(settings.DataOf(s.Applied[i]))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", settings.ConfigMap(*s.Installation), err)
		}
		layers = slices.Insert(layers, 0, settings.Layer{Source: "the files' settings", Values: given.Values})
	} else if live {
		stored, fault := settings.InForce(s.cmd.Context(), s.client, *s.Installation)
		if fault != nil {
			Warn(s.cmd, "the operator's settings ConfigMap is not used: "+fault.Error())
		}
		if stored != nil {
			layers = slices.Insert(layers, 0, settings.Layer{Source: "the stored settings", Values: stored.Values})
		}
	}
	return settings.Merge(layers...)
}

// IsSettings reports whether an object is the operator's settings ConfigMap.
func (s *Source) IsSettings(obj *unstructured.Unstructured) bool {
	return object.RefOf(obj) == settings.ConfigMap(*s.Installation).Ref
}

// InForce reads those settings. decided is set if they say whether provisioning is on.
func (s *Source) InForce() (read derive.Settings, decided bool, err error) {
	values, err := s.Settings()
	if err == nil {
		read, err = settings.Read(values)
	}
	return read, err == nil && settings.DecidesProvisioning(values), err
}

func (s *Source) connect(ctx context.Context) error {
	config, err := s.target.Config()
	if err != nil {
		return fmt.Errorf("%w, or read files with %s", err,
			map[bool]string{false: "-f", true: "--against"}[s.BesideCluster])
	}
	client, err := apiserver.Connect(ctx, config)
	if err == nil {
		s.client = client
	}
	return err
}

// Loaded is the objects, and where each came from.
type Loaded struct {
	apiserver.State
	// Client is nil for files.
	Client *apiserver.Client
	// Input is empty for a cluster.
	Input *input.Set
}

// Load reads all that the files hold, or else asks the cluster.
func (s *Source) Load(ctx context.Context, query apiserver.Query) (Loaded, error) {
	if s.Live() {
		if err := s.connect(ctx); err != nil {
			return Loaded{}, err
		}
		return Loaded{State: s.client.Read(ctx, query), Client: s.client, Input: &input.Set{}}, nil
	}
	if s.Lean {
		return s.loadLean(query)
	}
	set, err := input.Read(*s.paths, *s.folders, s.cmd.InOrStdin())
	if err != nil {
		return Loaded{}, err
	}
	return Loaded{State: apiserver.State{Facts: facts.Of(set.Objects, query.Feeds), Objects: set.Objects}, Input: set},
		nil
}

// loadLean keeps of files no more than it would of a cluster.
func (s *Source) loadLean(query apiserver.Query) (Loaded, error) {
	state := apiserver.State{Facts: facts.Of(nil, query.Feeds), Labels: map[object.Ref]map[string]string{}}
	// Of several copies the last counts. Objects that have no name are no copies of each other.
	places := map[object.Ref]int{}
	set, err := input.ReadKeeping(*s.paths, *s.folders, s.cmd.InOrStdin(), func(obj *unstructured.Unstructured) bool {
		ref := object.RefOf(obj)
		if i := slices.IndexFunc(query.Feeds, func(feed facts.Feed) bool { return feed.Holds(ref) }); i >= 0 {
			feed, listing := query.Feeds[i], state.Facts[query.Feeds[i]]
			if _, seen := places[ref]; !seen || ref.Name == "" {
				places[ref], listing.Items = len(listing.Items), append(listing.Items, nil)
			}
			listing.Items[places[ref]], state.Facts[feed] = feed.Read(obj), listing
			if query.Labels {
				state.Labels[ref] = obj.GetLabels()
			}
		}
		return query.Whole(ref)
	})
	if err != nil {
		return Loaded{}, err
	}
	state.Objects = set.Objects
	return Loaded{State: state, Input: set}, nil
}

// Connect is for a command that reads a cluster beside its files.
func (s *Source) Connect(ctx context.Context) (*apiserver.Client, error) {
	err := s.connect(ctx)
	return s.client, err
}

// WarnAll prints what was wrong with the input as a whole, then with its objects.
func (l Loaded) WarnAll(cmd *cobra.Command, notes []object.Note, missingEvidence ...string) {
	Warn(cmd, slices.Concat(l.Input.Warnings, l.Input.Overrides)...)
	for _, feed := range l.Facts.Feeds() {
		// Evidence that is refused is an ordinary way to run, and the result names it.
		dispensable := feed.IsEvidence() || slices.Contains(missingEvidence, feed.Kind.String())
		if status := l.Facts[feed].Status; status.Err != nil && (!dispensable || !status.Refused) {
			Warn(cmd, fmt.Sprintf("cannot read %s: %v", feed.Kind, status.Err))
		}
	}
	for _, note := range notes {
		if file := l.Input.File(note.Object); file != "" {
			Warn(cmd, file+": "+note.String())
		} else {
			Warn(cmd, note.String())
		}
	}
}
