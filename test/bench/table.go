package main

import (
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
)

type samples []float64

// median takes an odd number of samples.
func (s samples) median() float64 { return slices.Sorted(slices.Values(s))[len(s)/2] }

type row struct {
	measure         string
	value, compared samples
	// ceiling bounds the ratio. It is 0 if nothing does.
	ceiling float64
}

// printTable reports whether every ratio is within its ceiling.
func printTable(heading string, rows []row) (within bool, err error) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "\n%s\tRATIO\tAT MOST\n", heading)
	within = true
	for _, r := range rows {
		ratio, verdict := r.value.median()/r.compared.median(), "-"
		if r.ceiling > 0 {
			verdict = fmt.Sprint(r.ceiling)
		}
		if r.ceiling > 0 && ratio > r.ceiling {
			within, verdict = false, verdict+" MISSED"
		}
		fmt.Fprintf(table, "%s\t%.2f\t%.2f\t%.3f\t%s\n", r.measure, r.value.median(), r.compared.median(), ratio, verdict)
	}
	return within, table.Flush()
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
