// Command demo shows machines that come, fail and go, on the rig. It takes the path
// of the node-manager binary, and runs from inside the rig's module. With the path for a kubeconfig too,
// it is a playground instead.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/nodemanager/node-manager/test/rig"
)

func main() {
	if len(os.Args) != 2 && len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: demo NODE-MANAGER [KUBECONFIG]")
		os.Exit(2)
	}
	// Never undone: a second Ctrl-C must not cut the cleaning up short.
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := run(ctx, os.Args[1], strings.Join(os.Args[2:], ""))
	// That is how a playground ends.
	if ctx.Err() != nil && (err != nil || len(os.Args) == 2) {
		err = errors.New("interrupted")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, program, kubeconfig string) (err error) {
	dir, err := os.MkdirTemp("", "node-manager-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	say("Starting an API server on loopback, with the real Cluster API and MCM, and a simulated cloud.")
	r, err := rig.Start(ctx, dir)
	defer func() { err = errors.Join(err, r.Stop()) }()
	if err != nil {
		return err
	}
	product := rig.Product{Rig: r, Program: program}
	if kubeconfig != "" {
		return play(ctx, product, kubeconfig)
	}
	stop, err := product.Operate(ctx, "--set", "provisioning.enabled=true,provisioning.deletionPolicy=Delete")
	if err != nil {
		return err
	}
	defer stop()
	return demo{product, ctx}.tell()
}

func say(sentence string) { fmt.Printf("\n==> %s\n", sentence) }
