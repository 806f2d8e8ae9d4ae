package capi

import (
	"regexp"
	"strings"

	"github.com/nodemanager/node-manager/internal/core/fleet"
)

var kubeletVersion = regexp.MustCompile(`^\* Node\.status\.nodeInfo\.kubeletVersion (\S+), (\S*) required$`)

// neverUpToDate reports whether the new count of up-to-date machines is wrong for good. Cluster API wants each
// kubelet's version to be spelled exactly as the pool's, which it never is if the pool has none, or if the
// kubelet adds a suffix such as -eks-1234.
func (s poolStatus) neverUpToDate(version string) bool {
	if version == "" {
		return true
	}
	reasons := strings.Split(s.newer.Conditions.Get("RollingOut").Text(), "\n")[1:]
	for _, reason := range reasons {
		if found := kubeletVersion.FindStringSubmatch(reason); found == nil ||
			fleet.RunsOtherVersion(version, found[1:2]) {
			return false
		}
	}
	return len(reasons) > 0
}
