package input

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
)

// lazy is a sequence of values that are decoded only as they are taken. It ends with its first
// error. The items of a long list are one, so that they need never be in memory together.
type lazy func(yield func(any, error) bool)

// collect decodes all the values, and the items of those that are lists.
func collect(values lazy) (all []any, _ error) {
	for value, err := range values {
		fields, _ := value.(map[string]any)
		if items, pending := fields["items"].(lazy); pending {
			fields["items"], err = collect(items)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	return all, nil
}

// mapped changes each value and each error, also among the items of a list.
func (values lazy) mapped(change func(any) any, explain func(error) error) lazy {
	return func(yield func(any, error) bool) {
		for value, err := range values {
			if err != nil {
				yield(nil, explain(err))
				return
			}
			if !yield(withItemsMapped(change(value), change, explain), nil) {
				return
			}
		}
	}
}

func withItemsMapped(value any, change func(any) any, explain func(error) error) any {
	fields, _ := value.(map[string]any)
	if items, pending := fields["items"].(lazy); pending {
		fields["items"] = items.mapped(change, explain)
	}
	return value
}

func same[T any](value T) T { return value }

func eachOf[Text ~[]byte](items []Text, decode func([]byte) (any, error)) lazy {
	return func(yield func(any, error) bool) {
		for i, text := range items {
			item, err := decode(text)
			if err != nil {
				yield(nil, fmt.Errorf("item %d: %w", i+1, err))
				return
			}
			if !yield(item, nil) {
				return
			}
		}
	}
}

var firstItem = regexp.MustCompile(`(?m)^items:\n( *- )`)

// decodeByItems takes a long list, as kubectl prints it, one item at a time. Whole,
// it would need some thirty times its size in memory.
func decodeByItems(text []byte, decode func([]byte) (any, error)) (any, error) {
	at := firstItem.FindSubmatchIndex(text)
	if at == nil || len(text) < longList || anchor.Match(text) && values(text) <= objectValues {
		return decode(text)
	}
	dash, rest := text[at[2]:at[3]], text[at[2]:]
	var items [][]byte
	for bytes.HasPrefix(rest, dash) {
		length := 0
		for line := range bytes.Lines(rest) {
			if length > 0 && (bytes.HasPrefix(line, dash) || !bytes.ContainsAny(line[:1], " #\n")) {
				break
			}
			length += len(line)
		}
		items, rest = append(items, rest[:length]), rest[length:]
	}
	envelope, err := decode(slices.Concat(text[:at[2]], rest))
	if fields, isObject := envelope.(map[string]any); isObject {
		fields["items"] = eachOf(items, func(text []byte) (any, error) {
			one, err := decode(text)
			if list, _ := one.([]any); len(list) == 1 {
				return list[0], err
			}
			return one, err
		})
	}
	return envelope, err
}
