// Command engine runs a jq filter with the libraries that Deckhouse's engine is built with.
// It has a go.mod of its own, because the project's other dependencies do not build with them.
//
// Its argument is the filter. It reads a stream of JSON objects, and writes an outcome for each.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/flant/shell-operator/pkg/filter/jq"
	kubejson "sigs.k8s.io/json"
)

// outcome holds a filter's result, or its error or panic, for one object.
type outcome struct {
	// Engine is for the object as an informer holds it, with its integers as int64.
	Engine result `json:"engine"`
	// Plain is for the object with numbers of a type that the jq library knows.
	Plain result `json:"plain"`
}

type result struct {
	JSON    string `json:"json"`
	Failure string `json:"failure"`
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: engine FILTER <objects")
	}
	filter, err := jq.Compile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	input, output := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for input.More() {
		var object json.RawMessage
		if err := input.Decode(&object); err != nil {
			log.Fatal(err)
		}
		engine := apply(filter, object, kubejson.UnmarshalCaseSensitivePreserveInts)
		plain := apply(filter, object, json.Unmarshal)
		if err := output.Encode(outcome{Engine: engine, Plain: plain}); err != nil {
			log.Fatal(err)
		}
	}
}

func apply(filter *jq.CompiledJqFilter, data []byte, decode func([]byte, any) error) (r result) {
	defer func() {
		if cause := recover(); cause != nil {
			r.Failure = fmt.Sprint("panic: ", cause)
		}
	}()
	var object map[string]any // the only type that the library takes
	if err := decode(data, &object); err != nil {
		log.Fatal(err)
	}
	filtered, err := filter.Apply(object)
	if err != nil {
		return result{Failure: err.Error()}
	}
	return result{JSON: string(filtered)}
}
