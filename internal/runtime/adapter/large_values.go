package adapter

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/nodemanager/node-manager/internal/core/module"
)

// LargeKeys are the keys below internal that LargeValues keeps.
var LargeKeys = []string{"fleet", "clusterClasses"}

// LargeValues keeps the long lists out of addon-operator, which copies, hashes and encodes all values
// several times in each run of each hook. In the place of each list, the runtime gets a short placeholder
// that changes when the list does. Hooks and Helm see the lists themselves.
//
// It needs a Helm client of our own, so under a stock addon-operator it is nil, and keeps nothing.
type LargeValues struct {
	mu sync.Mutex
	// items has JSON by placeholder. It is replaced, never changed.
	items map[string][]byte
}

func placeholderFor(key string, encoded []byte) string {
	return fmt.Sprintf("placeholder:%s:%x", key, sha256.Sum256(encoded))
}

func (s *LargeValues) keeps(key string) bool { return s != nil && slices.Contains(LargeKeys, key) }

func (s *LargeValues) contents() map[string][]byte {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.items
}

// put also keeps the value of the placeholder that the runtime has, because it may yet refuse the new one.
func (s *LargeValues) put(key string, encoded []byte, held string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	items := map[string][]byte{}
	maps.Copy(items, s.items)
	maps.DeleteFunc(items, func(placeholder string, _ []byte) bool {
		return placeholder != held && strings.HasPrefix(placeholder, "placeholder:"+key+":")
	})
	items[placeholderFor(key, encoded)] = encoded
	s.items = items
}

// undecoded is a value that Helm only stores. Its field is exported so that Helm's deep copy keeps it.
type undecoded struct{ JSON string }

func (e undecoded) MarshalJSON() ([]byte, error) { return []byte(e.JSON), nil }

// Expand replaces the placeholders among Helm's values. Unless a template may read them, they are not decoded.
func (s *LargeValues) Expand(values map[string]any, read bool) error {
	own, _ := values[module.ValuesKey].(map[string]any)
	derived, _ := own["internal"].(map[string]any)
	for _, key := range LargeKeys {
		placeholder, isPlaceholder := derived[key].(string)
		if !isPlaceholder {
			continue
		}
		content, kept := s.contents()[placeholder]
		if !kept {
			return fmt.Errorf("the value of %s%s is no longer kept", internal, key)
		}
		var value any = undecoded{string(content)}
		if read {
			if err := json.Unmarshal(content, &value); err != nil {
				return err
			}
		}
		derived[key] = value
	}
	return nil
}
