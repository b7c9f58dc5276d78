// Package text keeps messages within the size of a status field.
package text

import (
	"fmt"
	"strings"
)

// Clip returns valid UTF-8 of at most limit bytes.
func Clip(s string, limit int) string {
	const ellipsis = "..."
	if len(s) > limit {
		s = s[:limit-len(ellipsis)] + ellipsis
	}
	return strings.ToValidUTF8(s, "")
}

// Some joins the first items, and says how many are left out.
func Some(items []string, limit int, separator string) string {
	if len(items) <= limit {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:limit], separator), separator, len(items)-limit)
}
