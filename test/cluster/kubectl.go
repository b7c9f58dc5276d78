package cluster

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func noProxy(*http.Request) (*url.URL, error) { return nil, nil }

// Kubectl runs the real kubectl as the administrator, and returns all that it prints.
func (c *Cluster) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(c.Bin, "kubectl"), args...)
	cmd.Env = []string{"HOME=" + filepath.Join(c.Dir, "home"), "KUBECONFIG=" + filepath.Join(c.Dir, "admin.kubeconfig")}
	cmd.Stdin = strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, output)
	}
	return string(output), err
}

// Write is one write request from the API server's audit log.
type Write struct {
	Verb string `json:"verb"`
	URI  string `json:"requestURI"`
	User struct {
		Name string `json:"username"`
	} `json:"user"`
	Object struct {
		Resource    string `json:"resource"`
		Subresource string `json:"subresource"`
	} `json:"objectRef"`
	Response struct {
		Code int `json:"code"`
	} `json:"responseStatus"`
}

// Writes returns every write request so far, also those that were refused or changed nothing.
func (c *Cluster) Writes() ([]Write, error) {
	file, err := os.Open(filepath.Join(c.Dir, "logs", "audit.log"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var writes []Write
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		var write Write
		if json.Unmarshal(lines.Bytes(), &write) == nil { // the last line may be half written
			writes = append(writes, write)
		}
	}
	return writes, lines.Err()
}
