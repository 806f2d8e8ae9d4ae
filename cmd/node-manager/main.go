// Command node-manager runs the module, in a cluster or on files.
package main

import (
	"os"

	"github.com/nodemanager/node-manager/internal/cli"
)

func main() {
	os.Exit(cli.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
