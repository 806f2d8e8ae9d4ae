package watch

import (
	"cmp"
	"io"
	"strconv"

	jsoniter "github.com/json-iterator/go"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	apiwatch "k8s.io/apimachinery/pkg/watch"
)

// events decodes a watch in one pass. The dynamic client parses each event several times, and in BenchmarkWatch
// takes over five times the CPU. Decoding is most of what a write that changes nothing costs the operator.
type events struct{ *jsoniter.Iterator }

func newEvents(watch io.Reader) events {
	return events{jsoniter.Parse(jsoniter.ConfigDefault, watch, 16<<10)}
}

func (e events) next() (apiwatch.EventType, *unstructured.Unstructured, error) {
	event := e.object()
	change, _ := event["type"].(string)
	content, _ := event["object"].(map[string]any)
	return apiwatch.EventType(change), &unstructured.Unstructured{Object: content}, e.Error
}

func (e events) object() map[string]any {
	fields := map[string]any{}
	e.ReadMapCB(func(_ *jsoniter.Iterator, name string) bool {
		// Only managed fields have such a name. No reader asks who owns which part of a status.
		if name == "f:status" {
			e.Skip()
			fields[name] = map[string]any{}
		} else {
			fields[name] = e.value()
		}
		return e.Error == nil
	})
	return fields
}

// value has the types of an unstructured object, whose whole numbers are int64.
func (e events) value() any {
	switch e.WhatIsNext() {
	case jsoniter.ObjectValue:
		return e.object()
	case jsoniter.ArrayValue:
		items := []any{}
		e.ReadArrayCB(func(*jsoniter.Iterator) bool {
			items = append(items, e.value())
			return e.Error == nil
		})
		return items
	case jsoniter.NumberValue:
		written := string(e.ReadNumber())
		if whole, err := strconv.ParseInt(written, 10, 64); err == nil {
			return whole
		}
		number, err := strconv.ParseFloat(written, 64)
		e.Error = cmp.Or(e.Error, err)
		return number
	default:
		return e.Read()
	}
}
