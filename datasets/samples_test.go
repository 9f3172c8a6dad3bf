package datasets

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/embedding"
)

const clickLog = `click,age,site,ads,scores,user
1,30,68fd1e64,3|1,0.5|2,7
0,,05db9164,,,-1
0,,05db9164,,,-1
1,2.5,,0,4,12
`

var clickColumns = SampleOptions{
	Labels: []string{"click"}, Dense: []string{"age"}, ZeroMissing: true, Weights: map[string]string{"ads": "scores"},
	IDs: []IDColumns{{Columns: "site", Encoding: Vocabulary}, {Columns: "ads", Rows: 3}, {Columns: "user"}},
}

func readSamples(t testing.TB, content string, opt SampleOptions) *SampleTable {
	t.Helper()
	table, err := ReadSamples(t.Context(), writeFile(t, "log.csv", content), opt)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = table.Close() })
	return table
}

func checkClickLog(t *testing.T, table *SampleTable) {
	s := table.Samples
	s.Release()
	wantEqual(t, "tables", s.Tables, []embedding.Table{{Name: "site", Rows: 2}, {Name: "ads", Rows: 3}, {Name: "user", Rows: 13}})
	wantEqual(t, "ranges", s.Ranges, []embedding.Range{{Greatest: 1}, {Greatest: 3}, {Least: -1, Greatest: 12}})
	wantEqual(t, "labels", s.Labels, []float32{1, 0, 0, 1})
	wantEqual(t, "dense", s.Dense, []float32{30, 0, 0, 2.5})
	wantEqual(t, "offsets", s.Offsets, []int64{0, 1, 3, 4, 5, 5, 6, 7, 7, 8, 8, 9, 10})
	wantEqual(t, "indices", s.Indices, []int64{1, 3, 1, 7, 0, -1, 0, -1, 0, 12})
	wantEqual(t, "weights", s.Weights, []float32{1, 0.5, 2, 1, 1, 1, 1, 1, 4, 1})
	wantEqual(t, "unweighted", s.Unweighted, []string{"site", "user"})
	wantEqual(t, "word", must(table.Vocabulary("site")).Label(1), "68fd1e64")
}

func TestSamplesKeepTheirOrderRepeatsAndEmptyBags(t *testing.T) {
	checkClickLog(t, readSamples(t, clickLog, clickColumns))
}

func TestSampleStoreVersion1IsKept(t *testing.T) {
	table := must(OpenSamples("testdata/samples-v1"))
	defer func() { _ = table.Close() }()
	checkClickLog(t, table)
	wantEqual(t, "fingerprint", readSamples(t, clickLog, clickColumns).Summary.Fingerprint, table.Summary.Fingerprint)
}

func TestHashedIDsDependOnlyOnTheirText(t *testing.T) {
	opt := SampleOptions{IDs: []IDColumns{{Columns: "id", Encoding: Hashed, Rows: 1_000_003}}}
	// These are from the reference library, libxxhash.
	wantEqual(t, "among text", readSamples(t, "id\n68fd1e64\n12\n012\n12.0\n", opt).Samples.Indices, []int64{850693, 294513, 321316, 294513})
	wantEqual(t, "among integers", readSamples(t, "id\n12\n", opt).Samples.Indices, []int64{294513})
}

func TestAVocabularySpansChunksAndCarriesOverToOtherData(t *testing.T) {
	const rows, words = 200_000, 5000
	var text strings.Builder
	var want []int64
	for row := range int64(rows) {
		word := (rows - row) * 7919 % words
		fmt.Fprintf(&text, "w%04d|w0000,%d,%d\n", word, row, 10*word)
		want = append(want, word, 0, row, word)
	}
	opt := SampleOptions{IDs: []IDColumns{{Columns: "a", Encoding: Vocabulary}, {Columns: "n"}, {Columns: "b", Encoding: Vocabulary}}}
	opt.Vocabularies = readSamples(t, "a,n,b\n"+text.String(), opt)
	if !slices.Equal(opt.Vocabularies.Samples.Indices, want) {
		t.Error("the words are not numbered in sorted order")
	}
	other := readSamples(t, "a,n,b\nw0042|new,0,70|71\n", opt).Samples
	wantEqual(t, "other data", other.Indices, []int64{42, words, 0, 7, words})
	wantEqual(t, "its size", other.Tables[0].Rows, int64(words))
}

func TestVocabulariesOfLargeIntegersAreSmall(t *testing.T) {
	const columns = 16
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	text := strings.Repeat("268435455,", columns-1) + "1\n" + strings.Repeat("5,", columns-1) + "0\n"
	samples := readSamples(t, text, SampleOptions{IDs: []IDColumns{{Columns: "0..", Encoding: Vocabulary}}}).Samples
	runtime.ReadMemStats(&after)
	wantEqual(t, "indices", samples.Indices, append(slices.Repeat([]int64{1}, columns), make([]int64, columns)...))
	if used := after.TotalAlloc - before.TotalAlloc; used > 100<<20 {
		t.Errorf("two rows took %d bytes", used)
	}
}

func TestADamagedSampleStoreIsRefusedOrFailsToVerify(t *testing.T) {
	path, destination := writeFile(t, "log.csv", clickLog), filepath.Join(t.TempDir(), "store")
	summary := must(ImportSamples(t.Context(), path, destination, clickColumns))
	_, err := ImportSamples(t.Context(), writeFile(t, "bad.csv", clickLog+"x,1,a,1,1,1\n"), destination, clickColumns)
	wantError(t, err, "bad.csv:6", "click")

	file := filepath.Join(destination, "data-"+summary.Fingerprint[:16], "indices.npy")
	content := must(os.ReadFile(file))
	content[len(content)-1]++
	wantEqual(t, "writing", os.WriteFile(file, content, 0o600), error(nil))
	table := must(OpenSamples(destination))
	wantError(t, table.Verify(t.Context()), "damaged", "checksum")
	wantEqual(t, "closing", table.Close(), error(nil))
	wantEqual(t, "cutting", os.Truncate(file, int64(len(content)-8)), error(nil))
	_, err = OpenSamples(destination)
	wantError(t, err, "damaged", "indices.npy")
}

// FuzzSamples checks that any text gives an error or a store that agrees with its summary.
func FuzzSamples(f *testing.F) {
	f.Add(clickLog)
	f.Add(`{"click":1,"age":[1,2],"site":["a",3],"ads":[],"scores":null,"user":4}`)
	f.Fuzz(func(t *testing.T, content string) {
		opt := clickColumns
		opt.Rows.Stdin = strings.NewReader(content)
		table, err := ReadSamples(t.Context(), "-", opt)
		if err != nil {
			if strings.Contains(err.Error(), "store is damaged") {
				t.Fatal(err)
			}
			return
		}
		defer func() { _ = table.Close() }()
		s := table.Samples
		for bag := range len(s.Offsets) - 1 {
			for _, index := range s.Indices[s.Offsets[bag]:s.Offsets[bag+1]] {
				if bounds := s.Ranges[bag%len(s.Tables)]; index < bounds.Least || index > bounds.Greatest {
					t.Fatalf("bag %d has %d, outside %v", bag, index, bounds)
				}
			}
		}
	})
}
