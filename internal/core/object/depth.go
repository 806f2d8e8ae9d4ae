package object

// MaxDepth is how many objects and lists may lie one within another. Large CRDs have about 30 levels.
const MaxDepth = 200

// TooDeep reports whether a JSON value is nested past MaxDepth.
func TooDeep(value any) bool { return deeperThan(MaxDepth, value) }

func deeperThan(levels int, value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, field := range value {
			if levels == 0 || deeperThan(levels-1, field) {
				return true
			}
		}
	case []any:
		for _, item := range value {
			if levels == 0 || deeperThan(levels-1, item) {
				return true
			}
		}
	}
	return false
}
