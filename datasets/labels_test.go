package datasets

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
)

func textLabels(form string, texts []string) Labels {
	var labels [][]byte
	for _, text := range texts {
		labels = append(labels, []byte(text))
	}
	return numberTexts(make([]int32, len(labels)), labels, form)
}

// Labels share long beginnings, and there are enough to grow the tables and to
// reach the radix sort.
func TestLabelsAreNumberedInSortedOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	byValue := func(a, b string) int {
		return cmp.Compare(must(strconv.ParseInt(a, 10, 64)), must(strconv.ParseInt(b, 10, 64)))
	}
	integer := func() string { return fmt.Sprint(int64(random.Uint64()) >> random.IntN(64)) }
	word := func() string {
		return "w" + strings.Repeat("é", random.IntN(3)*random.IntN(90)) + strconv.FormatInt(random.Int64N(3000), 3)
	}
	for name, c := range map[string]struct {
		source, target func() string
		compare        func(a, b string) int
	}{"integers": {integer, integer, byValue}, "words": {word, word, strings.Compare}, "both": {integer, word, strings.Compare}} {
		text, edges := "src,dst\n", map[string]bool{}
		var lines, want []string
		for range 5000 {
			source, target := c.source(), c.target()
			lines, want, edges[source+">"+target] = append(lines, source+","+target), append(want, source, target), true
		}
		ds := open(t, writeFile(t, "e.csv", text+strings.Join(lines, "\n")), Options{})
		var got []string
		for node := range int32(ds.SourceLabels().Len()) {
			got = append(got, ds.SourceLabels().Label(node))
		}
		if slices.SortFunc(want, c.compare); !slices.Equal(got, slices.Compact(want)) {
			t.Errorf("%s: the labels are not the sorted distinct ids", name)
		}
		if !slices.Equal(slices.Sorted(slices.Values(edgesOf(ds))), slices.Sorted(maps.Keys(edges))) {
			t.Errorf("%s: the edges are not those of the file", name)
		}
	}
}

func TestLabelsStayText(t *testing.T) {
	awkward := []string{"\x1b[31m", "\"q\"", "007", "a\tb\r\nc", "back\\slash", "é\u0085\u2028"}
	labels := textLabels(textForm, awkward)
	for node, label := range awkward {
		var decoded string
		if err := json.Unmarshal(labels.AppendJSON(nil, int32(node)), &decoded); err != nil || decoded != label {
			t.Errorf("%q comes back from JSON as %q, %v", label, decoded, err)
		}
		text := string(labels.AppendText(nil, int32(node)))
		if strings.ContainsFunc(text, unicode.IsControl) || !strings.ContainsFunc(label, unicode.IsControl) && text != label {
			t.Errorf("%q is written as %q", label, text)
		}
	}
}

func TestLabelForms(t *testing.T) {
	for want, labels := range map[string]Labels{
		"null 1 2 null": rangeLabels(1, 2),
		"null -9223372036854775808 9223372036854775807 null": integerLabels([]int64{math.MinInt64, math.MaxInt64}),
		"null -99999999999999999999 5 null":                  textLabels(longForm, []string{"-99999999999999999999", "5"}),
		`null "007" "5" null`:                                textLabels(textForm, []string{"007", "5"}),
	} {
		buffer := make([]byte, 0, 200)
		if allocations := testing.AllocsPerRun(3, func() {
			buffer = labels.AppendText(buffer[:0], 0)[:0]
			for node := int32(-1); node <= 2; node++ {
				buffer = append(labels.AppendJSON(buffer, node), ' ')
			}
		}); allocations > 0 {
			t.Errorf("%s: %v allocations", want, allocations)
		}
		wantEqual(t, "JSON", string(buffer), want+" ")
		second, _ := labels.Find(labels.Label(1))
		_, found := labels.Find("3")
		wantEqual(t, want+": found", []any{second, found}, "[1 false]")
	}
}
