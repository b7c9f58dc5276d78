package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/spf13/cobra"

	"github.com/kernelmodules/kernel-modules/internal/kmod/contents"
	"github.com/kernelmodules/kernel-modules/internal/kmod/imagecheck"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modfile"
	"github.com/kernelmodules/kernel-modules/internal/kmod/signature"
)

// inspected is one module, as -o json prints it.
type inspected struct {
	Path         string   `json:"path"`
	Name         string   `json:"name,omitempty"`
	Architecture string   `json:"architecture,omitempty"`
	Kernel       string   `json:"kernel,omitempty"`
	Vermagic     string   `json:"vermagic,omitempty"`
	Versioned    bool     `json:"symbolChecksums"`
	Needs        []string `json:"needs,omitempty"`
	Signer       string   `json:"signer,omitempty"`
	// Problem says why a node would not load it.
	Problem string `json:"problem,omitempty"`
}

func inspectCommand() *cobra.Command {
	var s store
	cmd := &cobra.Command{
		Use:   "inspect IMAGE|ARCHIVE|FILE.ko",
		Short: "Show the modules of an image, and the kernels that they fit",
		Args:  cobra.ExactArgs(1),
	}
	output := outputFlag(cmd)
	s.addFlags(cmd, true, false)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var modules []inspected
		if isModuleFile(args[0]) {
			if modules = append(modules, inspect(args[0], args[0])); modules[0].Problem != "" {
				return fmt.Errorf("%s: %s", args[0], modules[0].Problem)
			}
		} else if err := s.read(cmd.Context(), args[0], func(image v1.Image) error {
			return contents.Each(image, func(inImage, file string) error {
				m := inspect(inImage, file)
				m.Problem = cmp.Or(m.Problem, m.misplacement())
				modules = append(modules, m)
				return nil
			})
		}); err != nil {
			return err
		}
		return output.print(cmd, items[inspected]{modules}, func(t *table) {
			t.row("MODULE\tKERNEL\tARCH\tSIGNER\tNEEDS\tPATH")
			for _, m := range modules {
				if m.Versioned {
					m.Kernel += " or its ABI"
				}
				t.row("%s\t%s\t%s\t%s\t%s\t%s", cmp.Or(m.Name, "-"), cmp.Or(m.Kernel, "-"), cmp.Or(m.Architecture, "-"), cmp.Or(m.Signer, "-"), cmp.Or(strings.Join(m.Needs, ","), "-"), m.Path)
			}
			for _, m := range modules {
				if m.Problem != "" {
					t.row("warning: %s: %s", m.Path, m.Problem)
				}
			}
		})
	}
	return cmd
}

func inspect(name, file string) inspected {
	data, err := modfile.Read(file)
	var info *modfile.Info
	if err == nil {
		info, err = modfile.ReadInfo(bytes.NewReader(data))
	}
	if err != nil {
		return inspected{Path: name, Problem: err.Error()}
	}
	return inspected{
		Path: name, Name: info.Name, Architecture: modfile.Architecture(info.Machine), Kernel: info.Release(),
		Vermagic: info.Vermagic, Versioned: info.Versioned, Needs: info.Needs, Signer: signature.Issuer(data),
	}
}

func (m *inspected) misplacement() string {
	_, rest, _ := strings.Cut(m.Path, "/lib/modules/")
	switch dir, _, inDir := strings.Cut(rest, "/"); {
	case !inDir:
		return "it is not under <dirName>/lib/modules/<kernel>/, so only a link could lead a node to it"
	case !imagecheck.MayFit(&modfile.Info{Vermagic: m.Vermagic, Versioned: m.Versioned}, dir):
		return fmt.Sprintf("it is in the directory of kernel %s, which it does not fit", dir)
	}
	return ""
}
