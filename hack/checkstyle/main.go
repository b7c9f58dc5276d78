// Command checkstyle reports if and switch statements that hide an assignment or a call in front of their condition.
// Declaring a variable there is ordinary Go. No linter of golangci-lint tells the two apart.
//
// The arguments are Go files.
package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
)

func main() {
	files, failed := token.NewFileSet(), false
	for _, name := range os.Args[1:] {
		file, err := parser.ParseFile(files, name, nil, parser.ParseComments)
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(2)
		}
		for _, statement := range hiddenStatements(file) {
			fmt.Printf("%s: move this statement to a line of its own\n", files.Position(statement.Pos()))
			failed = true
		}
	}
	if failed {
		os.Exit(1)
	}
}

func hiddenStatements(file *ast.File) []ast.Stmt {
	if ast.IsGenerated(file) {
		return nil
	}
	var found []ast.Stmt
	for node := range ast.Preorder(file) {
		var init ast.Stmt
		switch statement := node.(type) {
		case *ast.IfStmt:
			init = statement.Init
		case *ast.SwitchStmt:
			init = statement.Init
		}
		if init != nil && !isDeclaration(init) {
			found = append(found, init)
		}
	}
	return found
}

func isDeclaration(statement ast.Stmt) bool {
	assignment, ok := statement.(*ast.AssignStmt)
	return ok && assignment.Tok == token.DEFINE
}
