package readers

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/nodemanager/node-manager/internal/core/fleet"
	"github.com/nodemanager/node-manager/internal/core/object"
)

// AutoscalerStatus is the ConfigMap in which the cluster autoscaler reports, unless its flags name another.
const AutoscalerStatus = "cluster-autoscaler-status"

// ReadAutoscaler keeps the pools that the autoscaler has given up growing. The ConfigMap is
// written anew on every loop, and all else in it keeps changing.
func ReadAutoscaler(obj *unstructured.Unstructured) fleet.Autoscaler {
	var status struct {
		NodeGroups []struct {
			Name    string `json:"name"`
			ScaleUp struct {
				Status      string `json:"status"`
				Since       string `json:"lastTransitionTime"`
				BackoffInfo struct {
					Code    string `json:"errorCode"`
					Message string `json:"errorMessage"`
				} `json:"backoffInfo"`
			} `json:"scaleUp"`
		} `json:"nodeGroups"`
	}
	read := fleet.Autoscaler{Record: object.Record{Ref: object.RefOf(obj)}, Backoffs: map[string]object.Cause{}}
	text, _, _ := unstructured.NestedString(obj.Object, "data", "status")
	if yaml.Unmarshal([]byte(text), &status) != nil {
		read.Warnings = []string{"data.status: ignored, since it is not the YAML that the autoscaler writes from 1.30"}
	}
	for _, group := range status.NodeGroups {
		if up := group.ScaleUp; up.Status == "Backoff" || up.Status == "Unhealthy" {
			read.Backoffs[group.Name] = object.Cause{
				Message: object.Message(up.BackoffInfo.Code, up.BackoffInfo.Message), Since: object.Time(up.Since),
			}
		}
	}
	return read
}
