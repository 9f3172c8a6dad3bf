package datasets

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/loader"
)

var mappedArray = regexp.MustCompile(`edgefeed-samples-.*\n(?:[A-Z].*\n)*?Rss: +(\d+) kB`)

// residentKiB returns how much of the temporary stores is in this process's memory.
func residentKiB() (total int) {
	for _, match := range mappedArray.FindAllSubmatch(must(os.ReadFile("/proc/self/smaps")), -1) {
		total += must(strconv.Atoi(string(match[1])))
	}
	return total
}

func TestStreamingHoldsOnlyAWindowOfTheStore(t *testing.T) {
	if testing.Short() {
		t.Skip("imports 64 MB")
	}
	table := readSamples(t, "a,b,c,d\n"+strings.Repeat("1,2,3,4\n", 1_000_000), SampleOptions{IDs: []IDColumns{{Columns: "a..d"}}})
	ld := must(loader.NewSamples(table.Samples, loader.Config{BatchSize: 1024, Prefetch: 1, Shuffle: loader.Shuffle{WindowBlocks: 2}}))
	defer ld.Close()
	var most int
	for b, err := range ld.Borrow(t.Context(), ld.Epochs(0, 1)) {
		if must(b, err).Step%50 == 1 {
			most = max(most, residentKiB())
		}
	}
	// The system may map 2 MiB around each read, in each of two arrays.
	if most == 0 || most > 24<<10 {
		t.Errorf("up to %d KiB of the store's 62,500 were in memory", most)
	}
}
