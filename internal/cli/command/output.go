package command

import (
	"bytes"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nodemanager/node-manager/internal/core/text"
)

// PrintEncoded prints a value as "json" or "yaml".
func PrintEncoded(cmd *cobra.Command, format string, value any) error {
	encode := text.YAML
	if format == "json" {
		encode = text.JSON
	}
	encoded, err := encode(value)
	if err == nil {
		_, err = cmd.OutOrStdout().Write(encoded)
	}
	return err
}

// PrintManifests prints all the objects or, on an error, none.
func PrintManifests(cmd *cobra.Command, objects []*unstructured.Unstructured) error {
	var out bytes.Buffer
	for _, obj := range objects {
		encoded, err := text.YAML(obj.Object)
		if err != nil {
			return err
		}
		out.WriteString("---\n")
		out.Write(encoded)
	}
	_, err := out.WriteTo(cmd.OutOrStdout())
	return err
}

// TerminalSize is zero for an output that is no terminal, or one that cannot move its cursor.
func TerminalSize(out io.Writer) (width, height int) {
	if file, is := out.(*os.File); is && os.Getenv("TERM") != "dumb" {
		// Where this fails, the size is zero.
		width, height, _ = term.GetSize(int(file.Fd()))
	}
	return max(width, 0), max(height, 0)
}

// WantsColour reports whether the output is a terminal whose user has not turned colour off.
func WantsColour(out io.Writer) bool {
	file, is := out.(*os.File)
	return is && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}
