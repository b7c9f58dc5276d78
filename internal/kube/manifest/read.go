// Package manifest reads Kubernetes objects from files as people save them.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// Object is one object of a file, as JSON.
type Object struct {
	metav1.TypeMeta
	// Source is the file and the line on which the object's document starts.
	Source string
	JSON   []byte
	// Ambiguity is set if the document has a key twice.
	Ambiguity error
}

// Read reads a file, the manifests in a directory, or stdin for "-".
// It returns the objects that it could read beside the errors about the rest.
func Read(path string, stdin io.Reader) ([]Object, error) {
	if path == "-" {
		return parse("stdin", stdin)
	}
	if entries, err := os.ReadDir(path); err == nil {
		var objects []Object
		for _, entry := range entries {
			if !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name()))) {
				more, readErr := Read(filepath.Join(path, entry.Name()), nil)
				objects, err = append(objects, more...), errors.Join(err, readErr)
			}
		}
		return objects, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return parse(path, file)
}

func parse(name string, r io.Reader) ([]Object, error) {
	// PowerShell's ">" writes UTF-16. Files joined with cat have a BOM in the middle.
	data, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	text = strings.ReplaceAll(text, "\n\ufeff", "\n")

	var objects []Object
	for _, d := range split(text) {
		values, ambiguity, parseErr := d.toJSON()
		for _, value := range values {
			found, flattenErr := flatten(Object{Source: fmt.Sprintf("%s:%d", name, d.line), JSON: value, Ambiguity: ambiguity})
			objects, err = append(objects, found...), errors.Join(err, flattenErr)
		}
		if parseErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, parseErr))
		}
	}
	return objects, err
}

type document struct {
	line int
	text string
}

var documentMarker = regexp.MustCompile(`(?m)^(---|\.\.\.)([ \t]|$)|^%YAML .*$`)

func split(text string) []document {
	var documents []document
	line := 1
	for _, piece := range documentMarker.Split(text, -1) {
		body := strings.TrimLeft(piece, "\n")
		documents = append(documents, document{line: line + len(piece) - len(body), text: body})
		line += strings.Count(piece, "\n")
	}
	return documents
}

func (d document) toJSON() (values []json.RawMessage, ambiguity, err error) {
	// JSON may be several values in a row, as jq prints them, and may be indented with tabs. YAML allows neither.
	for decoder := json.NewDecoder(strings.NewReader(d.text)); ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return values, nil, nil
		} else if err != nil && len(values) > 0 && values[0][0] == '{' && !strings.HasPrefix(strings.TrimSpace(d.text[decoder.InputOffset():]), "#") {
			return values, nil, fmt.Errorf("after %d JSON objects: %w", len(values), err)
		} else if err != nil {
			break
		}
		values = append(values, value)
	}
	// The padding makes the parser's line numbers those of the file.
	padded := []byte(strings.Repeat("\n", d.line-1) + d.text)
	value, err := yaml.YAMLToJSON(padded)
	if err != nil {
		return nil, nil, err
	}
	// The strict parser takes a key that overrides a merge for a repeated one.
	if _, err := yaml.YAMLToJSONStrict(padded); err != nil && !strings.Contains(d.text, "<<:") {
		ambiguity = errors.New(strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: unmarshal errors:")), " "))
	}
	return []json.RawMessage{value}, ambiguity, nil
}

// flatten opens lists. An item of a typed list, such as a NodeList, has no kind of its own.
func flatten(object Object) ([]Object, error) {
	var items []json.RawMessage
	var itemType metav1.TypeMeta
	switch {
	case bytes.Equal(object.JSON, []byte("null")):
		return nil, nil
	case object.JSON[0] == '[':
		if err := json.Unmarshal(object.JSON, &items); err != nil {
			return nil, fmt.Errorf("%s: %w", object.Source, err)
		}
	default:
		var list struct {
			Items json.RawMessage `json:"items"`
		}
		if json.Unmarshal(object.JSON, &object.TypeMeta) != nil || json.Unmarshal(object.JSON, &list) != nil {
			return nil, fmt.Errorf("%s: not a Kubernetes object", object.Source)
		}
		kind, isList := strings.CutSuffix(object.Kind, "List")
		if !isList || json.Unmarshal(list.Items, &items) != nil {
			return []Object{object}, nil //nolint:nilerr // A kind may end in "List" and not be one.
		}
		if kind != "" {
			itemType = metav1.TypeMeta{APIVersion: object.APIVersion, Kind: kind}
		}
	}
	var objects []Object
	var errs error
	for _, item := range items {
		found, err := flatten(Object{TypeMeta: itemType, Source: object.Source, JSON: item, Ambiguity: object.Ambiguity})
		objects, errs = append(objects, found...), errors.Join(errs, err)
	}
	return objects, errs
}
