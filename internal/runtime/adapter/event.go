package adapter

import (
	"errors"
	"reflect"

	"github.com/flant/addon-operator/pkg/module_manager/models/hooks/kind"
	eventtypes "github.com/flant/shell-operator/pkg/kube_events_manager/types"
)

// eventSender returns a function that sends the runtime an event for the hook's
// last binding, as an informer would. It is nil for a hook with no binding.
//
// The event channel is public, but the only path from a hook to it is a private
// field. The public way to raise an event, UpdateMonitor, leaks a context on
// each call, and makes the runtime panic if it is reading a snapshot just then.
func eventSender(hook *kind.GoHook) (func(), error) {
	bindings := hook.GetBasicHook().Config.OnKubernetesEvents
	if len(bindings) == 0 {
		return nil, nil
	}
	events, err := eventChannel(hook.GetHookController().KubernetesController)
	event := eventtypes.KubeEvent{
		MonitorId:   bindings[len(bindings)-1].Monitor.Metadata.MonitorId,
		Type:        eventtypes.TypeEvent,
		WatchEvents: []eventtypes.WatchEventType{eventtypes.WatchEventModified},
	}
	return func() { events <- event }, err
}

// eventChannel goes by what a field can do. Its name and type differ between
// versions of shell-operator.
func eventChannel(controller any) (chan eventtypes.KubeEvent, error) {
	if fields := reflect.Indirect(reflect.ValueOf(controller)); fields.Kind() == reflect.Struct && fields.CanAddr() {
		for i := range fields.NumField() {
			field := reflect.NewAt(fields.Field(i).Type(), fields.Field(i).Addr().UnsafePointer()).Elem().Interface()
			if source, ok := field.(interface {
				Ch() chan eventtypes.KubeEvent
			}); ok {
				return source.Ch(), nil
			}
		}
	}
	return nil, errors.New("this version of shell-operator is not supported: its event channel cannot be found")
}
