// Command reference writes docs/reference from the schemas of the settings and of the CRDs.
package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

type schema = apiextensionsv1.JSONSchemaProps

// borrowed are fields of Kubernetes' own types, or of types that have their own section. They are not spelled out.
var borrowed = []string{
	"tolerations", "volumes", "volumeMounts", "env", "resources", "conditions", "podSelector", "livenessProbe", "startupProbe", "readinessProbe",
	"securityContext", "selectors", "moduleSpec", "next", "metadata",
}

func main() {
	var settings schema
	read("openapi/config-values.yaml", &settings)
	const introduction = "These go under `spec.settings` of the [ModuleConfig](../settings.md).\n"
	write("settings", "Settings reference", introduction, table(&settings))

	files, _ := filepath.Glob("crds/*.yaml")
	var sections []string
	for _, file := range files {
		var crd apiextensionsv1.CustomResourceDefinition
		read(file, &crd)
		version := crd.Spec.Versions[0]
		root := version.Schema.OpenAPIV3Schema
		for _, name := range []string{"apiVersion", "kind", "metadata"} {
			delete(root.Properties, name)
		}
		sections = append(sections, fmt.Sprintf("## %s\n\n`%s/%s`, %s scope, short name `%s`. %s\n", crd.Spec.Names.Kind, crd.Spec.Group, version.Name,
			strings.ToLower(strings.TrimSuffix(string(crd.Spec.Scope), "d")), strings.Join(crd.Spec.Names.ShortNames, "`, `"), oneLine(root.Description)), table(root))
	}
	write("resources", "Resource reference", sections...)
}

func read(file string, into any) {
	data, err := os.ReadFile(file)
	if err == nil {
		err = yaml.Unmarshal(data, into)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// write gives the page its title as Deckhouse's site reads it.
func write(name, title string, parts ...string) {
	page := fmt.Sprintf("---\ntitle: %q\n---\n\n<!-- make generate writes this file. -->\n\n", title)
	page += strings.Join(parts, "\n")
	if err := os.WriteFile("docs/reference/"+name+".md", []byte(page), 0o644); err != nil {
		log.Fatal(err)
	}
}

func table(root *schema) string {
	return "| Field | Type | Meaning |\n|---|---|---|\n" + rows("", root, map[string]string{})
}

// rows spells an object out once. seen has the first path of each.
func rows(prefix string, parent *schema, seen map[string]string) (out string) {
	for _, name := range slices.Sorted(maps.Keys(parent.Properties)) {
		field, path := parent.Properties[name], prefix+name
		kind, inner, innerPath := cmp.Or(field.Type, "number or string"), &field, path+"."
		if field.Items != nil {
			kind, inner, innerPath = "list of "+field.Items.Schema.Type, field.Items.Schema, path+"[]."
		} else if field.AdditionalProperties != nil {
			kind = "map"
		}
		if slices.Contains(parent.Required, name) {
			kind += ", required"
		}
		meaning, below := oneLine(field.Description), ""
		if len(field.Enum) > 0 {
			values, _ := json.Marshal(field.Enum)
			meaning += fmt.Sprintf(" One of `%s`.", values)
		}
		if field.Default != nil && string(field.Default.Raw) != "{}" {
			meaning += fmt.Sprintf(" Default: `%s`.", field.Default.Raw)
		}
		shape, _ := json.Marshal(inner.Properties)
		_, isReference := inner.Properties["name"]
		switch first, known := seen[string(shape)]; {
		case len(inner.Properties) == 0, slices.Contains(borrowed, name):
		case isReference && len(inner.Properties) == 1:
			kind = strings.Replace(kind, "object", "`{name}`", 1)
		case known:
			meaning += " Its fields are those of `" + first + "`."
		default:
			seen[string(shape)] = path
			below = rows(innerPath, inner, seen)
		}
		out += fmt.Sprintf("| `%s` | %s | %s |\n%s", path, kind, strings.TrimSpace(meaning), below)
	}
	return out
}

func oneLine(text string) string {
	return strings.NewReplacer("|", `\|`, "<", "&lt;").Replace(strings.Join(strings.Fields(text), " "))
}
