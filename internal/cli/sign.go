package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/spf13/cobra"

	"github.com/kernelmodules/kernel-modules/internal/kmod/contents"
	"github.com/kernelmodules/kernel-modules/internal/kmod/signature"
)

func signCommand() *cobra.Command {
	var s store
	var keyFile, certFile, source, tag string
	var globs []string
	cmd := &cobra.Command{
		Use:   "sign --key KEY.pem --cert CERT.der (FILE.ko... | --image IMAGE --tag SIGNED)",
		Short: "Sign module files in place, or the modules of an image",
		Long:  "Append the kernel's PKCS#7 signature, in place of any that a module has. If one file cannot be signed, none is changed.",
		RunE: func(cmd *cobra.Command, files []string) error {
			if (source == "") == (len(files) == 0) || source == "" && (len(globs) > 0 || s.archive != "") {
				return errors.New("give either module files, or --image with its flags")
			}
			key, keyErr := os.ReadFile(keyFile)
			certificate, certErr := os.ReadFile(certFile)
			if err := errors.Join(keyErr, certErr); err != nil {
				return err
			}
			signer, err := signature.NewSigner(key, certificate)
			if err != nil {
				return err
			}
			if source == "" {
				return signFiles(cmd, signer, files)
			}
			s.wholeOnly = !cmd.Flags().Changed("arch")
			return s.read(cmd.Context(), source, func(image v1.Image) error {
				image, signed, err := contents.Sign(image, globs, signer)
				if err != nil {
					return fmt.Errorf("%s: %w", source, err)
				}
				for _, file := range slices.Sorted(maps.Keys(signed)) {
					cmd.Println("signed", file)
				}
				return s.write(cmd, tag, image)
			})
		},
	}
	s.addFlags(cmd, true, true)
	cmd.Flags().StringVar(&keyFile, "key", "", "the private key, as PEM or DER")
	cmd.Flags().StringVar(&certFile, "cert", "", "its certificate, as PEM or DER")
	cmd.Flags().StringVar(&source, "image", "", "the image to sign, or its archive")
	cmd.Flags().StringVarP(&tag, "tag", "t", "", "the signed image's name")
	cmd.Flags().StringArrayVar(&globs, "file", nil, "a path or glob in the image; may be repeated (default: every module)")
	_ = cmd.MarkFlagRequired("key")
	_ = cmd.MarkFlagRequired("cert")
	cmd.MarkFlagsRequiredTogether("image", "tag")
	return cmd
}

func signFiles(cmd *cobra.Command, signer *signature.Signer, files []string) error {
	signed := make([][]byte, len(files))
	for i, file := range files {
		var err error
		if signed[i], err = signer.SignFile(file); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	for i, file := range files {
		if err := replaceFile(file, func(w io.Writer) error {
			_, err := w.Write(signed[i])
			return err
		}); err != nil {
			return err
		}
		cmd.Println("signed", file)
	}
	return nil
}
