version: "2"
run:
  timeout: 40m # CI runs this at the lowest priority, beside the tests, which have as long
linters:
  default: none
  enable:
  - bodyclose # a leaked response holds a connection
  - depguard # holds the layers apart
  - errcheck # an ignored error can pass for an empty fleet
  - errorlint # wrapped errors must stay matchable
  - forbidigo # no clock in the rules, no sleep in the tests
  - gocognit # a function fits in the head
  - govet
  - ineffassign
  - lll # a line fits beside another in a review
  - misspell
  - noctx # every request can be cancelled
  - nolintlint # an exception says why
  - revive # exported names are documented
  - staticcheck
  - unconvert
  - unparam
  - unused
  settings:
    depguard:
      rules:
        core:
          list-mode: strict
          files: ["**/internal/core/**", "!$test"]
          allow:
          - $gostd
          - github.com/Masterminds/sprig/v3
          - github.com/blang/semver/v4
          - github.com/evanphx/json-patch/v5
          - github.com/google/cel-go
          - github.com/nodemanager/node-manager/internal/core
          - k8s.io/apiextensions-apiserver/pkg/apis
          - k8s.io/apimachinery
          - k8s.io/apiserver/pkg/apis/cel
          - k8s.io/apiserver/pkg/cel
          - k8s.io/utils/ptr
          - sigs.k8s.io/structured-merge-diff/v4
          - sigs.k8s.io/yaml
          deny:
          - {pkg: os, desc: core does no I/O}
          - {pkg: net$, desc: core does no I/O}
          - {pkg: net/http, desc: core does no I/O}
        kube:
          files: ["**/internal/kube/**", "!$test"]
          allow: [helm.sh/helm/v3/pkg/strvals]
          list-mode: lax
          deny: &aboveKube
          - {pkg: github.com/flant, desc: addon-operator belongs in runtime}
          - {pkg: github.com/deckhouse, desc: addon-operator belongs in runtime}
          - {pkg: helm.sh, desc: Helm belongs in runtime}
          - {pkg: github.com/nodemanager/node-manager/internal/runtime, desc: runtime is above kube}
          - {pkg: github.com/nodemanager/node-manager/internal/cli, desc: cli is above all}
        runtime:
          files: ["**/internal/runtime/**", "!$test"]
          deny:
          - {pkg: github.com/nodemanager/node-manager/internal/cli, desc: cli is above all}
          - {pkg: github.com/spf13/cobra, desc: commands belong in cli}
        # The commands that have a folder of their own run no hook.
        cli:
          files: ["**/internal/cli/*/**", "!$test"]
          allow: [github.com/nodemanager/node-manager/internal/cli/command]
          list-mode: lax
          deny: *aboveKube
        hooks:
          files: ["**/hooks/*.go", "!$test"]
          allow: [github.com/nodemanager/node-manager/internal/runtime/adapter]
          list-mode: lax
          deny:
          - {pkg: k8s.io/client-go, desc: hooks reach the cluster only through their input}
          - {pkg: github.com/nodemanager/node-manager/internal/kube, desc: hooks reach the cluster only through their input}
          - {pkg: github.com/nodemanager/node-manager/internal/runtime, desc: hooks know only the adapter}
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln, (io.ReadCloser).Close]
    forbidigo:
      forbid:
      - {pattern: '^time\.Sleep$', msg: wait on a condition}
      - {pattern: '^time\.(Now|Since|Until)$', msg: the pure packages have no clock}
    gocognit:
      min-complexity: 25
    lll: {line-length: 120, tab-width: 4}
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
      - name: exported
      - name: package-comments
      - name: var-naming
      - name: unused-parameter
      - name: context-as-argument
      - name: error-strings
    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]
  exclusions:
    rules:
    # A table of cases reads best with one on a line.
    - linters: [lll]
      path: _test\.go$|(^|/)test/
    - linters: [forbidigo]
      text: no clock
      path-except: internal/core/
    # These implement interfaces of addon-operator and the standard library.
    - linters: [revive]
      text: exported method .*\.(Error|Write|String) should have comment
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/nodemanager/node-manager]
