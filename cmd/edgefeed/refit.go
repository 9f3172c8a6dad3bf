package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/datasets/rows"
	"github.com/edgefeed/edgefeed/internal/infile"
	"github.com/edgefeed/edgefeed/loader/refit"
)

type refitFlags struct {
	layout                 layoutFlags
	compute                computeFlags
	label, weight          string
	initialScores, ignored []string
	params                 refit.Params
	memory, destination    string
}

func refitCommand() *cobra.Command {
	var f refitFlags
	cmd := &cobra.Command{
		Use:   "refit MODEL ROWS --label COL -o OUT",
		Short: "Refit the leaves of a LightGBM model to new rows",
		Long: `Refit the leaves of a LightGBM text model to new rows, and keep its splits.

Features are found by name if the model has names, and are otherwise the columns
that have no other role, in order. Parameters default to the model's own.`,
		Example: "  edgefeed refit model.txt today.csv --label clicked --decay 0.5 -o refitted.txt",
		Args:    cobra.ExactArgs(2),
		RunE:    func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0], args[1]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.label, "label", "", "the `COL` of the labels, by name or position from 0")
	flags.StringVar(&f.weight, "weight", "", "the `COL` of the rows' weights")
	flags.StringSliceVar(&f.initialScores, "init-score", nil, "the `COL` of the initial scores, or one for each class")
	flags.StringSliceVar(&f.ignored, "ignore", nil, "`COLS` that are not features")
	flags.Float64Var(&f.params.Decay, "decay", 0, "the share `R` of its old value that a leaf keeps (usually 0.9)")
	flags.Float64Var(&f.params.L1, "l1", 0, "LightGBM's lambda_l1")
	flags.Float64Var(&f.params.L2, "l2", 0, "LightGBM's lambda_l2")
	flags.Float64Var(&f.params.MaxStep, "max-step", 0, "LightGBM's max_delta_step")
	flags.Float64Var(&f.params.PathSmooth, "path-smooth", 0, "LightGBM's path_smooth")
	flags.Float64Var(&f.params.Shrinkage, "shrinkage", 0, "replaces each tree's own")
	flags.BoolVar(&f.params.IgnoreMonotone, "ignore-monotone", false, "accept that new values may break monotone constraints")
	flags.StringVar(&f.memory, "memory", "", "the `SIZE` of memory for the rows' leaves (default: half of the device's)")
	flags.StringVarP(&f.destination, "output", "o", "", "the file `OUT` to write")
	f.compute.register(cmd)
	f.layout.register(cmd)
	return cmd
}

func (f *refitFlags) run(cmd *cobra.Command, modelPath, rowsPath string) error {
	if f.label == "" || f.destination == "" {
		return usagef("--label and -o are required")
	}
	// The model may be updated in place.
	if err := spareInputs("-o", f.destination, rowsPath); err != nil {
		return err
	}
	budget, err := parseMemory(f.memory)
	if err := cmp.Or(err, f.params.Check()); err != nil {
		return usageError{err}
	}
	dev, release, err := f.compute.open()
	if err != nil {
		return err
	}
	defer release()
	model, err := readModel(modelPath, cmd.InOrStdin())
	if err != nil {
		return err
	}
	f.defaultTo(cmd, model.Params())
	refitter, err := refit.New(model, refit.Config{Params: &f.params, Device: dev, Workers: f.compute.workers, MemoryBudget: budget})
	if err != nil {
		return fmt.Errorf("%s: %w", modelPath, err)
	}
	defer refitter.Close()
	if err := f.addRows(cmd, refitter, model, rowsPath); err != nil {
		return err
	}
	if model, err = refitter.Refit(cmd.Context()); err != nil {
		return err
	}
	return writeOutput(f.destination, func(w *os.File) error {
		_, err := model.WriteTo(w)
		return err
	})
}

func readModel(path string, stdin io.Reader) (*refit.Model, error) {
	file, err := infile.Open(path, stdin)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	model, err := refit.ReadModel(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	return model, nil
}

func (f *refitFlags) defaultTo(cmd *cobra.Command, own refit.Params) {
	settle := func(flag string, value *float64, own float64) {
		if !cmd.Flags().Changed(flag) {
			*value = own
		}
	}
	settle("decay", &f.params.Decay, own.Decay)
	settle("l1", &f.params.L1, own.L1)
	settle("l2", &f.params.L2, own.L2)
	settle("max-step", &f.params.MaxStep, own.MaxStep)
	settle("path-smooth", &f.params.PathSmooth, own.PathSmooth)
}

// refitRoles are places among the columns that are read.
type refitRoles struct {
	label, weight, initialScores, features []int
	// categories has the numbers of the labels of some features, by place.
	categories map[int]categoryNumbers
}

func (f *refitFlags) assign(table *numberTable, model *refit.Model) (roles refitRoles, err error) {
	if n := len(f.initialScores); n != 0 && n != model.Classes() {
		return roles, usagef("--init-score has %d columns, and the model needs %d", n, model.Classes())
	}
	var errs [3]error
	roles.label, errs[0] = table.ask(false, f.label)
	roles.weight, errs[1] = table.ask(false, optional(f.weight)...)
	roles.initialScores, errs[2] = table.ask(false, f.initialScores...)
	labels, err := model.Categories()
	if err := cmp.Or(cmp.Or(errs[:]...), err); err != nil {
		return roles, err
	}
	var names []string
	for _, field := range table.columns {
		names = append(names, field.Name)
	}
	taken := table.taken()
	for _, column := range f.ignored {
		field, err := table.Field(column, rows.Text)
		if err != nil {
			return roles, err
		}
		taken = append(taken, field.Position)
	}
	positions, err := model.MatchFeatures(names, taken...)
	if err != nil {
		return roles, fmt.Errorf("%s: %w; the roles are --label, --weight, --init-score and --ignore", table.Name(), err)
	}
	roles.categories = map[int]categoryNumbers{}
	for feature, position := range positions {
		place := table.askAt(position, true)
		if roles.features = append(roles.features, place); labels[feature] != nil {
			table.fields[place].Type, roles.categories[place] = rows.Text, numberCategories(labels[feature])
		}
	}
	return roles, nil
}

func (f *refitFlags) addRows(cmd *cobra.Command, refitter *refit.Refitter, model *refit.Model, path string) error {
	table, err := openNumbers(cmd, path, &f.layout, f.compute.workers, []string{f.label}, model.Features())
	if err != nil {
		return err
	}
	defer table.Close()
	roles, err := f.assign(table, model)
	if err != nil {
		return err
	}
	if !model.Named() && table.HasHeader() {
		fmt.Fprintf(cmd.ErrOrStderr(), "edgefeed: note: the model's features have no names, so they are taken in order, from %q to %q\n",
			table.fields[roles.features[0]].Name, table.fields[len(table.fields)-1].Name)
	}
	var some refit.Rows
	matched := map[int]bool{}
	err = table.each(cmd, func(chunk *rows.Chunk) error {
		some = refit.Rows{
			Features64: matrixOf(some.Features64, chunk, roles.features), Labels: matrixOf(some.Labels, chunk, roles.label),
			Weights: matrixOf(some.Weights, chunk, roles.weight), InitialScores: matrixOf(some.InitialScores, chunk, roles.initialScores),
		}
		for place, numbers := range roles.categories {
			for row := range chunk.Rows {
				number := numbers.of(string(chunk.Columns[place].Text(row)))
				some.Features64[row*len(roles.features)+place-roles.features[0]] = number
				matched[place] = matched[place] || !math.IsNaN(number)
			}
		}
		err := refitter.Add(some)
		if bad, ok := errors.AsType[*refit.RowError](err); ok {
			return fmt.Errorf("%s: the row has %v: %s", chunk.Where(bad.Row), bad.Value, bad.Rule)
		}
		return err
	})
	for _, place := range slices.Sorted(maps.Keys(matched)) {
		if err == nil && !matched[place] {
			fmt.Fprintf(cmd.ErrOrStderr(), "edgefeed: note: column %q has none of the model's pandas categories, so all of it is missing\n", table.fields[place].Name)
		}
	}
	return err
}

// categoryNumbers gives the labels of a pandas categorical column the numbers that
// LightGBM did. Its keys are strings, and float64 too for labels that are numbers.
type categoryNumbers map[any]float64

func numberCategories(labels []string) categoryNumbers {
	numbers := categoryNumbers{}
	for i, label := range labels {
		numbers[label] = float64(i)
		if value, err := strconv.ParseFloat(label, 64); err == nil {
			numbers[value] = float64(i)
		}
	}
	return numbers
}

// of returns NaN for a label that the model never saw, as LightGBM does.
func (c categoryNumbers) of(label string) float64 {
	if number, ok := c[label]; ok {
		return number
	}
	// pandas writes whole numbers as 7.0 in a column that has a missing one.
	if value, err := strconv.ParseFloat(label, 64); err == nil {
		if number, ok := c[value]; ok {
			return number
		}
	}
	return math.NaN()
}
