package refit_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	st "github.com/edgefeed/edgefeed/internal/stage/stagetest"
	"github.com/edgefeed/edgefeed/loader/refit"
)

// stump sends an age of at most 30 to its first leaf.
const stump = `tree
num_tree_per_iteration=1
max_feature_idx=1
objective=regression
feature_names=home_town age

Tree=0
num_leaves=2
split_feature=1
threshold=30
decision_type=2
left_child=-1
right_child=-2
leaf_value=10 20
shrinkage=1

end of trees
`

func changed(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

func withParameters(text string, parameters ...string) string {
	return fmt.Sprintf("%s\nparameters:\n[%s]\n\nend of parameters\n", text, strings.Join(parameters, "]\n["))
}

func TestModelsThatCannotBeRefittedAreRefusedByName(t *testing.T) {
	for phrase, text := range map[string]string{
		"linear tree":          changed(stump, "shrinkage", "is_linear=1\nshrinkage"),
		"random forest":        changed(stump, "objective", "average_output\nobjective"),
		`"poisson"`:            changed(stump, "regression", "poisson"),
		`"regression sqrt"`:    changed(stump, "regression", "regression sqrt"),
		`"custom"`:             changed(stump, "objective=regression\n", ""),
		"monotone_constraints": changed(stump, "objective", "monotone_constraints=0 -1\nobjective"),
		"L2 (--l2) is NaN":     withParameters(stump, "lambda_l2: much"),
		"not a text model":     `{"name": "tree"}`,
		"cut short":            stump[:len(stump)-9],
		"leaf_value has 1":     changed(stump, "10 20", "10"),
		`the value "nan"`:      changed(stump, "10 20", "10 nan"),
		`the value "2"`:        changed(stump, "split_feature=1", "split_feature=2"),
		"the child 0":          changed(stump, "left_child=-1", "left_child=0"),
		"the child -2":         changed(stump, "left_child=-1", "left_child=-2"),
		"which the tree lacks": changed(stump, "decision_type=2", "decision_type=1"),
		"tree_sizes lists 2":   changed(stump, "objective", "tree_sizes=1 1\nobjective"),
	} {
		model, err := parse(text)
		if err == nil {
			_, err = refit.New(model, refit.Config{})
		}
		st.WantError(t, err, phrase)
	}
}

func TestModelsAsEditorsSaveThem(t *testing.T) {
	clean := readCase("categorical").text("model_before.txt")
	windows := changed(clean, "\n", "\r\n")
	for name, text := range map[string]string{
		"CRLF": windows, "a byte-order mark": "\ufeff" + clean, "no last newline": strings.TrimSpace(clean),
		"UTF-16": st.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)),
	} {
		if model, err := parse(text); err != nil || textOf(model) != clean {
			t.Errorf("%s gives another model (%v)", name, err)
		}
	}
}

func TestTheEdgeOfTheZeroBandIsZero(t *testing.T) {
	model := st.Must(parse(changed(stump, "threshold=30", "threshold=-1.0000000180025095e-35")))
	rows := refit.Rows{Features: []float32{0, -1.0000001e-35, 0, -1e-35, 0, 0}}
	wantNear(t, "scores", st.Must(model.Predict(rows, refit.Options{})), []float64{10, 20, 20}, 0)
}

func TestFeaturesAreMatchedByNameOrElseByPosition(t *testing.T) {
	named, unnamed := st.Must(parse(stump)), st.Must(parse(changed(stump, "home_town age", "Column_0 Column_1")))
	columns := []string{"age", "label", "home town"}
	if got := st.Must(named.MatchFeatures(append(columns, "id"), 1)); !slices.Equal(got, []int{2, 0}) {
		t.Errorf("names gave the positions %v", got)
	}
	if got := st.Must(unnamed.MatchFeatures(columns, 1)); !slices.Equal(got, []int{0, 2}) {
		t.Errorf("no names gave the positions %v", got)
	}
	st.WantError(t, st.ErrorOf(named.MatchFeatures(columns, 0)), `"age"`)
	st.WantError(t, st.ErrorOf(unnamed.MatchFeatures(columns)), "2 features", "3 columns")
}

func TestCategoriesOfAPandasFrame(t *testing.T) {
	const labels = `pandas_categorical:[["Oslo", 7]]`
	got := st.Must(st.Must(parse(withParameters(stump, "categorical_feature: 0") + labels)).Categories())
	if !reflect.DeepEqual(got, map[int][]string{0: {"Oslo", "7"}}) {
		t.Errorf("the categories are %v", got)
	}
	st.WantError(t, st.ErrorOf(st.Must(parse(stump+labels)).Categories()), "which features")
}

func FuzzReadModel(f *testing.F) {
	f.Add(stump)
	f.Add(withParameters(changed(stump, "regression", "binary sigmoid:1"), "is_unbalance: 1", "path_smooth: 2") + "pandas_categorical:[[1]]")
	f.Add(changed(stump, "threshold=30", "threshold=0", "decision_type=2", "decision_type=1\ncat_boundaries=0 1\ncat_threshold=6"))
	f.Fuzz(func(t *testing.T, text string) {
		model, err := parse(text)
		if err != nil {
			return
		}
		_, _ = model.Categories()
		rows := refit.Rows{Features: st.Generate(3*len(model.Features()), func(i int) float32 { return float32(20*i - 19) }), Labels: []float32{0, 1, 1}}
		if after, err := refit.Refit(t.Context(), model, rows, refit.Config{Workers: 1}); err == nil {
			model = after
		}
		again, err := parse(textOf(model))
		if err != nil {
			t.Fatalf("what was written cannot be read: %v", err)
		}
		wantNear(t, "scores", st.Must(again.Predict(rows, refit.Options{})), st.Must(model.Predict(rows, refit.Options{})), 0)
	})
}
