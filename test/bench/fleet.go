package main

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"text/template"
	"time"
)

//go:embed fleet.yaml.tmpl
var fleetText string

var fleetTemplates = template.Must(template.New("").Funcs(template.FuncMap{"words": strings.Fields}).Parse(fleetText))

// namespace is not machineNamespace, so that one NodeGroup can switch the flag.
const namespace = "fleet"

const (
	machinesPerSet = 100
	// Every tenth pool is a MachinePool.
	machinePoolEvery = 10
)

// size counts Cluster API pools and MCM Machines.
type size struct{ pools, machines int }

func (s size) String() string { return fmt.Sprintf("%d pools and %d Machines", s.pools, s.machines) }

// member is what differs from one object to the next.
type member struct {
	Namespace, Kind, Name, Owner, UID, Time string
	Replicas                                int
}

func newMember(kind, owner string, i int) member {
	hash := sha256.Sum256(fmt.Append(nil, kind, i))
	return member{
		Namespace: namespace, Kind: kind, Owner: owner, Name: fmt.Sprintf("%s-%.4x", owner, hash),
		UID:      fmt.Sprintf("%x-%x-%x-%x-%x", hash[:4], hash[4:6], hash[6:8], hash[8:10], hash[10:16]),
		Time:     time.Date(2026, 1, 1, 0, 0, i*997, 0, time.UTC).Format(time.RFC3339),
		Replicas: 2 + int(hash[16]%20),
	}
}

func pool(i int) member {
	kind := "MachineDeployment"
	if i%machinePoolEvery == machinePoolEvery-1 {
		kind = "MachinePool"
	}
	return newMember(kind, fmt.Sprint("shop-", i/8), i)
}

// objects returns, as YAML, what a fleet of this size has beyond a smaller one.
func (s size) objects(beyond size) (string, error) {
	var out strings.Builder
	var errs []error
	write := func(name string, m member) { errs = append(errs, fleetTemplates.ExecuteTemplate(&out, name, m)) }
	for i := beyond.pools; i < s.pools; i++ {
		write("pool", pool(i))
	}
	for i := beyond.machines; i < s.machines; i++ {
		set := newMember("MachineSet", "workers", i/machinesPerSet)
		if i%machinesPerSet == 0 {
			set.Replicas = machinesPerSet
			write("owners", set)
		}
		write("machine", newMember("Machine", set.Name, i))
	}
	return out.String(), errors.Join(errs...)
}
