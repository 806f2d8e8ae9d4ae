package object

// Name is the metadata that every reader decodes, so that a name or namespace
// of the wrong type makes the object unreadable.
type Name struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}
