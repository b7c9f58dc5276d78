package kernel

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Parameter is a parameter of a module in the kernel, as sysfs shows it. The zero value stands for one that is not
// there: the module either has no such parameter, or hides it.
type Parameter struct {
	Value                  string
	IsReadable, IsWritable bool
}

// Equals compares the parameter's value with one that a user has written.
func (p Parameter) Equals(value string) bool {
	return normalValue(p.Value) == normalValue(value)
}

// Parameter reads a parameter of a module that is loaded or built in.
func (s *System) Parameter(module, name string) Parameter {
	file := parameterFile(module, name)
	info, err := os.Stat(file)
	if err != nil {
		return Parameter{}
	}
	value, err := os.ReadFile(file)
	return Parameter{
		Value: strings.TrimSuffix(string(value), "\n"), IsReadable: err == nil, IsWritable: info.Mode()&0o200 != 0,
	}
}

// SetParameter changes a parameter that is writable.
func (s *System) SetParameter(module, name, value string) error {
	if value == "" {
		value = "\x00" // The kernel does not see a write of no bytes.
	}
	err := os.WriteFile(parameterFile(module, name), []byte(value), 0)
	if pathErr, isOfFile := errors.AsType[*fs.PathError](err); isOfFile {
		return fmt.Errorf("the kernel has refused the value: %w", pathErr.Err)
	}
	return err
}

func parameterFile(module, name string) string {
	return filepath.Join("/sys/module", filepath.Base(module), "parameters", filepath.Base(name))
}
