package refit

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/edgefeed/edgefeed/internal/op"
)

// Params turn a leaf's sums into its value. Model.Params gives a model's own.
type Params struct {
	// Decay is the share of its old value that a leaf keeps, from 0 to 1.
	Decay float64
	// L1, L2, MaxStep and PathSmooth are LightGBM's lambda_l1, lambda_l2, max_delta_step
	// and path_smooth. 0 turns each off.
	L1, L2, MaxStep, PathSmooth float64
	// Shrinkage replaces each tree's own, unless it is 0.
	Shrinkage float64
	// IgnoreMonotone accepts a model with monotone constraints, which new values may break.
	IgnoreMonotone bool
}

// Params returns the parameters that the model was saved with, or LightGBM's defaults for
// those that it lacks. One that is not a number is NaN, and cannot be used.
func (m *Model) Params() Params {
	return Params{
		Decay: m.parameter("refit_decay_rate", 0.9), L1: m.parameter("lambda_l1", 0), L2: m.parameter("lambda_l2", 0),
		MaxStep: max(0, m.parameter("max_delta_step", 0)), PathSmooth: m.parameter("path_smooth", 0),
	}
}

func (m *Model) parameter(name string, otherwise float64) float64 {
	if text := m.parameters[name]; text != "" {
		return numberOrNaN(text)
	}
	return otherwise
}

func numberOrNaN(text string) float64 {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return math.NaN()
	}
	return value
}

// Check fails if a parameter is out of its range.
func (p Params) Check() error {
	if !(p.Decay >= 0 && p.Decay <= 1) {
		return fmt.Errorf("the parameter Decay (--decay) is %v, and must be from 0 to 1", p.Decay)
	}
	names := [...]string{"L1 (--l1)", "L2 (--l2)", "MaxStep (--max-step)", "PathSmooth (--path-smooth)", "Shrinkage (--shrinkage)"}
	for i, value := range [...]float64{p.L1, p.L2, p.MaxStep, p.PathSmooth, p.Shrinkage} {
		if value < 0 || notFinite(value) {
			return fmt.Errorf("the parameter %s is %v, and must be finite and not negative", names[i], value)
		}
	}
	return nil
}

// settleParams returns the parameters to refit with, which are the model's unless given.
func (m *Model) settleParams(given *Params) (Params, error) {
	params := *cmp.Or(given, new(m.Params()))
	if strings.Contains(m.header["monotone_constraints"], "1") && !params.IgnoreMonotone {
		return params, errors.New("the model has monotone_constraints, which refitted leaves may break: set IgnoreMonotone (--ignore-monotone) to accept that")
	}
	return params, params.Check()
}

// objective returns the model's loss, or an error that names one that is not built in.
func (m *Model) objective() (op.Objective, error) {
	text := cmp.Or(m.header["objective"], "custom")
	sigmoid, binary := strings.CutPrefix(text, "binary sigmoid:")
	switch single := m.classes == 1; {
	case single && text == "regression":
		return op.Objective{Loss: op.SquaredError}, nil
	case single && text == "regression_l1":
		return op.Objective{Loss: op.AbsoluteError}, nil
	case !single && text == "multiclass num_class:"+strconv.Itoa(m.classes):
		return op.Objective{Loss: op.Softmax}, nil
	case single && binary:
		objective := op.Objective{Loss: op.Logistic, Sigmoid: numberOrNaN(sigmoid), NegativeWeight: 1, PositiveWeight: m.parameter("scale_pos_weight", 1)}
		if !(objective.Sigmoid > 0 && objective.PositiveWeight > 0) {
			return objective, fmt.Errorf("the model's sigmoid (%v) and scale_pos_weight (%v) must be above 0", objective.Sigmoid, objective.PositiveWeight)
		}
		return objective, nil
	}
	return op.Objective{}, fmt.Errorf("the model's objective is %q; only regression, regression_l1, binary and multiclass can be refitted without your own gradients", text)
}

// balanced weights up the rarer class, as LightGBM's is_unbalance does.
func balanced(objective op.Objective, labels []float32) op.Objective {
	var positives, negatives float64
	for _, label := range labels {
		if label > 0 {
			positives++
		} else {
			negatives++
		}
	}
	if positives > 0 && negatives > 0 {
		objective.NegativeWeight *= max(1, positives/negatives)
		objective.PositiveWeight *= max(1, negatives/positives)
	}
	return objective
}
