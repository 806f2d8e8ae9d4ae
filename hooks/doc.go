// Package hooks holds the module's hooks, one a file. A blank import registers
// them all in an addon-operator build:
//
//	import _ "github.com/nodemanager/node-manager/hooks"
package hooks
