package worker

import (
	"encoding/json"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = It("opens the journal of every earlier release whole", func() {
	files, err := filepath.Glob("../../test/released/*/kernel-modules/journal.json")
	Expect(files, err).NotTo(BeEmpty())
	for _, file := range files {
		stored, err := os.ReadFile(file)
		Expect(err).NotTo(HaveOccurred())
		opened, err := decodeJournal(stored)
		Expect(err).NotTo(HaveOccurred())
		Expect(json.Marshal(&opened)).To(MatchJSON(stored), file)
	}
})
