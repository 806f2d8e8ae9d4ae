package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Home is the operator's namespace, and the name of its ServiceAccount.
const Home = "node-manager"

// Product is the node-manager program, on the rig.
type Product struct {
	*Rig
	Program string
}

// Result is how a command ended. Its code is -1 if it could not be run.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Err is nil for success.
func (r Result) Err() error {
	if r.Code == 0 {
		return nil
	}
	return fmt.Errorf("exit %d: %s", r.Code, r.Stderr)
}

// command has nothing in its environment by which to reach another cluster.
func (p Product) command(ctx context.Context, kubeconfig string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.Program, args...)
	cmd.Env = []string{"HOME=" + p.dir, "TMPDIR=" + p.dir, "KUBECONFIG=" + kubeconfig}
	return cmd
}

// Run runs a command as an administrator.
func (p Product) Run(ctx context.Context, args ...string) Result {
	var stdout, stderr bytes.Buffer
	cmd := p.command(ctx, p.Kubeconfig, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		stderr.WriteString(err.Error())
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Operate runs install, and then the operator.
func (p Product) Operate(ctx context.Context, installArgs ...string) (stop func(), err error) {
	if err := p.Run(ctx, append([]string{"install", "--image", "example.com/node-manager", "--with-nodegroup-crd"}, installArgs...)...).Err(); err != nil {
		return func() {}, err
	}
	return p.StartOperator(ctx)
}

// OperatorLog is that of every run so far.
func (p Product) OperatorLog() string {
	log, _ := os.ReadFile(filepath.Join(p.dir, "operator.log"))
	return string(log)
}

// StartOperator gives it no more than the rights that install granted. Its log is beside the controllers'.
func (p Product) StartOperator(ctx context.Context) (stop func(), err error) {
	kubeconfig, kubeconfigErr := p.operatorKubeconfig(ctx)
	port, portErr := freePort(ctx)
	log, logErr := os.OpenFile(filepath.Join(p.dir, "operator.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err := errors.Join(kubeconfigErr, portErr, logErr); err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	ctx, cancel := context.WithCancel(ctx)
	cmd := p.command(ctx, kubeconfig, "start", "--leader-elect", "--listen", "127.0.0.1:"+port)
	cmd.Stdout, cmd.Stderr, cmd.Cancel = log, log, func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	err = cmd.Start()
	p.operator = cmd.Process
	return func() {
		cancel()
		_ = cmd.Wait()
	}, err
}

// KillOperator ends the last one that was started, with no warning.
func (p Product) KillOperator() error { return p.operator.Kill() }

func (p Product) operatorKubeconfig(ctx context.Context) (string, error) {
	var token authenticationv1.TokenRequest
	err := p.Client.SubResource("token").Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: Home, Name: Home}}, &token)
	config, loadErr := clientcmd.LoadFromFile(p.Kubeconfig)
	if err := errors.Join(err, loadErr); err != nil {
		return "", err
	}
	for user := range config.AuthInfos {
		config.AuthInfos[user] = &clientcmdapi.AuthInfo{Token: token.Status.Token}
	}
	file := filepath.Join(p.dir, "operator.kubeconfig")
	return file, clientcmd.WriteToFile(*config, file)
}

// Published returns the operator's fleet.json, or nothing if it has written none.
func (p Product) Published(ctx context.Context) string {
	var configMap corev1.ConfigMap
	_ = p.Client.Get(ctx, client.ObjectKey{Namespace: Home, Name: "node-manager-fleet"}, &configMap)
	return configMap.Data["fleet.json"]
}
