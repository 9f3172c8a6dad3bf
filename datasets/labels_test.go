package datasets

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"unicode"
)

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
