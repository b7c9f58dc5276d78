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
		return readDir(path, entries)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return parse(path, file)
}

func readDir(dir string, entries []os.DirEntry) (objects []Object, errs error) {
	for _, entry := range entries {
		extension := strings.ToLower(filepath.Ext(entry.Name()))
		if !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, extension) {
			found, err := Read(filepath.Join(dir, entry.Name()), nil)
			objects = append(objects, found...)
			errs = errors.Join(errs, err)
		}
	}
	return objects, errs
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
		source := fmt.Sprintf("%s:%d", name, d.line)
		for _, value := range values {
			found, flattenErr := flatten(Object{Source: source, JSON: value, Ambiguity: ambiguity})
			objects = append(objects, found...)
			err = errors.Join(err, flattenErr)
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

// toJSON returns the document's values. ambiguity is set if the document has a key twice.
func (d document) toJSON() (values []json.RawMessage, ambiguity, err error) {
	values, isJSON, err := d.readJSON()
	if isJSON {
		return values, nil, err
	}
	// The padding makes the parser's line numbers those of the file.
	padded := []byte(strings.Repeat("\n", d.line-1) + d.text)
	value, err := yaml.YAMLToJSON(padded)
	if err != nil {
		return nil, nil, err
	}
	// The strict parser takes a key that overrides a merge for a repeated one.
	if _, err := yaml.YAMLToJSONStrict(padded); err != nil && !strings.Contains(d.text, "<<:") {
		words := strings.Fields(strings.TrimPrefix(err.Error(), "yaml: unmarshal errors:"))
		ambiguity = errors.New(strings.Join(words, " "))
	}
	return []json.RawMessage{value}, ambiguity, nil
}

// readJSON reads the JSON that a YAML parser would refuse: several values in a row, as jq prints them,
// or text that is indented with tabs.
func (d document) readJSON() (values []json.RawMessage, isJSON bool, err error) {
	decoder := json.NewDecoder(strings.NewReader(d.text))
	for {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return values, true, nil
		} else if err == nil {
			values = append(values, value)
			continue
		}
		startsWithObject := len(values) > 0 && values[0][0] == '{'
		commentFollows := strings.HasPrefix(strings.TrimSpace(d.text[decoder.InputOffset():]), "#")
		if startsWithObject && !commentFollows {
			return values, true, fmt.Errorf("after %d JSON objects: %w", len(values), err)
		}
		return nil, false, nil
	}
}

// flatten returns the items of a list, or else the object itself.
// An item of a typed list, such as a NodeList, has no kind of its own.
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
		object.TypeMeta, object.JSON = itemType, item
		found, err := flatten(object)
		objects = append(objects, found...)
		errs = errors.Join(errs, err)
	}
	return objects, errs
}
