package refit_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/edgefeed/edgefeed/device"
	"github.com/edgefeed/edgefeed/internal/shareddata"
	st "github.com/edgefeed/edgefeed/internal/stage/stagetest"
	"github.com/edgefeed/edgefeed/internal/testdevice"
	"github.com/edgefeed/edgefeed/loader/refit"
)

// referenceCase is a model and the rows that LightGBM refitted it to.
type referenceCase struct {
	folder string
	model  *refit.Model
	rows   refit.Rows
	params refit.Params
}

func parse(text string) (*refit.Model, error) { return refit.ReadModel(strings.NewReader(text)) }

func textOf(model *refit.Model) string {
	var text strings.Builder
	st.Must(model.WriteTo(&text))
	return text.String()
}

func readCase(name string) *referenceCase {
	c := &referenceCase{folder: filepath.Join("testdata", "lightgbm", name)}
	c.model = st.Must(parse(c.text("model_before.txt")))
	c.rows = refit.Rows{
		Features64: c.columns("data", "f"), Labels: st.Narrow(c.columns("data", "label")),
		Weights: st.Narrow(c.columns("data", "weight")), InitialScores: c.columns("data", "init"),
	}
	c.params = c.model.Params()
	c.params.Decay = st.ReadJSON[map[string]any](filepath.Join(c.folder, "case.json"))["decay_rate"].(float64)
	return c
}

func (c *referenceCase) text(file string) string {
	return string(st.Stored(filepath.Join(c.folder, file)))
}

func (c *referenceCase) columns(table, prefix string) []float64 {
	return st.ReadColumns(filepath.Join(c.folder, table+".csv"), prefix)
}

func (c *referenceCase) refit(t *testing.T, config refit.Config) *refit.Model {
	config.Params = &c.params
	return st.Must(refit.Refit(t.Context(), c.model, c.rows, config))
}

func allCases(t *testing.T) []*referenceCase {
	folders := st.Must(os.ReadDir("testdata/lightgbm"))
	if len(folders) != 18 {
		t.Fatalf("found %d cases", len(folders))
	}
	return st.Generate(len(folders), func(i int) *referenceCase { return readCase(folders[i].Name()) })
}

func wantNear(t *testing.T, what string, got, want []float64, distance float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return st.Near(a, b, distance) }) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func leafValues(model *refit.Model) []float64 {
	return slices.Concat(st.Generate(model.Trees(), func(t int) []float64 { return model.Tree(t).Values })...)
}

func TestMatchesLightGBM(t *testing.T) {
	testdevice.Each(t, func(t *testing.T, dev device.Device) {
		for _, c := range allCases(t) {
			t.Run(filepath.Base(c.folder), func(t *testing.T) {
				options, trees := refit.Options{Device: dev}, c.model.Trees()
				leaves := st.Must(c.model.Leaves(c.rows, options))
				byRow := st.Generate(trees*len(c.rows.Labels), func(i int) float64 { return float64(leaves[i%trees][i/trees]) })
				wantNear(t, "leaves", byRow, c.columns("leaves", "tree"), 0)

				after := c.refit(t, refit.Config{Device: dev})
				wantNear(t, "values", leafValues(after), leafValues(st.Must(parse(c.text("model_after.txt")))), 1e-9)
				for prefix, model := range map[string]*refit.Model{"before": c.model, "after": after} {
					want := c.columns("scores", prefix)
					wantNear(t, "scores "+prefix, st.Must(model.Predict(c.rows, options))[:len(want)], want, 1e-9)
				}
			})
		}
	})
}

func TestWritingKeepsLightGBMsText(t *testing.T) {
	for _, c := range allCases(t) {
		if textOf(c.model) != c.text("model_before.txt") {
			t.Errorf("%s: the text has changed", c.folder)
		}
	}
}

const predictWithLightGBM = `
import sys, lightgbm, numpy
for model, data in zip(sys.argv[1::2], sys.argv[2::2]):
    table = numpy.genfromtxt(data, delimiter=",", names=True)
    rows = numpy.stack([table[name] for name in table.dtype.names if name[0] == "f"], 1)
    print(*lightgbm.Booster(model_file=model).predict(rows, raw_score=True, num_threads=1).ravel())
`

func TestLightGBMLoadsRefittedModelsAndPredictsTheSame(t *testing.T) {
	python, cases := shareddata.Python(t, "lightgbm"), allCases(t)
	args, ours := []string{"-c", predictWithLightGBM}, [][]float64{}
	for _, c := range cases {
		after, path := c.refit(t, refit.Config{}), filepath.Join(t.TempDir(), "model.txt")
		st.Check(os.WriteFile(path, []byte(textOf(after)), 0o600))
		args, ours = append(args, path, filepath.Join(c.folder, "data.csv")), append(ours, st.Must(after.Predict(c.rows, refit.Options{})))
	}
	output, err := exec.CommandContext(t.Context(), python, args...).CombinedOutput()
	lines := bytes.Split(bytes.TrimSpace(output), []byte("\n"))
	if err != nil || len(lines) != len(cases) {
		t.Fatalf("%v: %.2000s", err, output)
	}
	for i, line := range lines {
		words := strings.Fields(string(line))
		theirs := st.Generate(len(words), func(i int) float64 { return st.Must(strconv.ParseFloat(words[i], 64)) })
		wantNear(t, cases[i].folder, ours[i], theirs, 0)
	}
}
