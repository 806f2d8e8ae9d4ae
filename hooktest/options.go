package hooktest

import (
	"fmt"

	"github.com/flant/addon-operator/pkg/module_manager/go_hook"
	"github.com/flant/addon-operator/pkg/module_manager/models/hooks/kind"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/nodemanager/node-manager/api"
	"github.com/nodemanager/node-manager/internal/runtime/chart"
	"github.com/nodemanager/node-manager/internal/runtime/custom"
)

// Option adds something of your own to the module.
type Option func(*Cluster) error

// WithHook runs a hook beside the module's, in this cluster only. It takes what
// sdk.RegisterFunc takes. A hook that is registered for the module runs anyway.
func WithHook(name string, config *go_hook.HookConfig, handler kind.ReconcileFunc) Option {
	return func(c *Cluster) error {
		hook := kind.NewGoHook(config, handler)
		hook.AddMetadata(&go_hook.HookMetadata{Name: name})
		if _, err := hook.GetConfigForModule(""); err != nil {
			return fmt.Errorf("hook %s: %w", name, err)
		}
		c.options.Hooks = append(c.options.Hooks, hook)
		return nil
	}
}

// WithHooks runs hooks that are written for package app, as that does.
func WithHooks(hooks ...api.Hook) Option {
	return func(c *Cluster) error {
		own, err := custom.Hooks(hooks)
		for _, hook := range own {
			c.options.Hooks = append(c.options.Hooks, hook.Runtime())
		}
		return err
	}
}

// WithInternalValue declares nodeManager.internal.<key> with an OpenAPI schema,
// given as YAML. As in the operator, a hook may write only what is declared.
func WithInternalValue(key, schema string) Option {
	return func(c *Cluster) error {
		var property map[string]any
		if err := yaml.Unmarshal([]byte(schema), &property); err != nil {
			return fmt.Errorf("schema of %s: %w", key, err)
		}
		earlier := c.options.EditValuesSchema
		c.options.EditValuesSchema = func(data []byte) (_ []byte, err error) {
			if earlier != nil {
				if data, err = earlier(data); err != nil {
					return nil, err
				}
			}
			var whole map[string]any
			if err := yaml.Unmarshal(data, &whole); err != nil {
				return nil, err
			}
			if err := unstructured.SetNestedField(whole, property, "properties", "internal", "properties",
				key); err != nil {
				return nil, err
			}
			return yaml.Marshal(whole)
		}
		return nil
	}
}

// WithTemplates adds a folder of templates to the chart, as --templates does.
func WithTemplates(dir string) Option {
	return func(c *Cluster) (err error) {
		c.templates, err = chart.ReadTemplates(dir)
		return err
	}
}
