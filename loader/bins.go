package loader

import (
	"fmt"
	"math"
	"strconv"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/edgefeed/edgefeed/embedding"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/pipeline"
	"github.com/edgefeed/edgefeed/internal/stage"
)

// Binning turns the values of a field into indices for one embedding table. Each column in
// turn has a row of that table for each of its bins, and then one for missing values.
// sketch.Cuts makes a Binning, and has the rules.
type Binning struct {
	Field Field
	// Cuts has those of each of the field's columns.
	Cuts        [][]float32
	Categorical []bool
	Missing     *float32
}

// Rows returns the size of the table. Every index is below it.
func (b Binning) Rows() (rows int64) {
	for _, cuts := range b.Cuts {
		rows += int64(len(cuts)) + 1
	}
	return rows
}

// heldBinning is a Binning whose cuts have been declared as resident.
type heldBinning struct {
	field foundField
	job   op.BinValues
}

func (h *heldBinning) hold(b *Binning, resident *op.Resident, config *Config, samples *embedding.Samples) (err error) {
	if h.field, err = b.Field.find(config, samples); err != nil {
		return err
	}
	if len(b.Cuts) != len(h.field.columns) {
		return fmt.Errorf("there are cuts for %d columns, and %v has %d", len(b.Cuts), b.Field, len(h.field.columns))
	}
	if b.Rows() > math.MaxInt32 {
		return fmt.Errorf("its table would have %d rows, and can have at most %d", b.Rows(), math.MaxInt32)
	}
	table, err := stage.NewBinTable(b.Cuts, b.Categorical)
	if err != nil {
		return err
	}
	var offset int64
	for c := range table.Columns {
		column := &table.Columns[c]
		column.Source, column.Offset, offset = int64(h.field.columns[c]), offset, offset+column.Bins+1
	}
	h.job = op.BinValues{
		RowValues: h.field.width, Missing: stage.Marker(b.Missing), Width: 4,
		Columns: op.Hold(resident, table.Columns), Cuts: op.Hold(resident, table.Keys),
	}
	return nil
}

func (s *slot) recordBins(plan *pipeline.Plan, all []heldBinning) {
	s.host.Bins = numbered[[]int32](len(all))
	s.made.bins, s.onDevice.Bins = twins(s.host.Bins)
	for i, h := range all {
		job := h.job
		job.Values, _, _ = h.field.in(s)
		s.made.bins[i] = op.AllocList[int32](plan, h.field.room(job.Values))
		job.Out, job.Written, job.Flaw = op.Recast[byte](s.made.bins[i].Buf), s.made.bins[i].Count, op.NewCell(plan)
		plan.BinValues(job)
		plan.Then(func() error {
			if flaw, width := op.Flaw(job.Flaw.Get()), job.Columns.Len(); flaw != 0 {
				return fmt.Errorf("step %d: row %d, column %d of %v cannot be binned: %s",
					plan.Step().Number, flaw.Position()/width, flaw.Position()%width, h.field.Field, stage.Rule(flaw.Kind()))
			}
			return nil
		})
		s.binsColumn(i).values.deliver(plan)
	}
}

func (s *slot) binsColumn(i int) column {
	return listColumn("bins_"+strconv.Itoa(i), arrow.PrimitiveTypes.Int32, s.made.bins[i], &s.host.Bins[i], &s.onDevice.Bins[i])
}

// describeBins adds the binnings to a token's settings.
func describeBins(settings map[string]string, all []Binning) {
	for i, b := range all {
		var arrays [][]byte
		for c, cuts := range b.Cuts {
			arrays = append(arrays, mem.Bytes(cuts), strconv.AppendBool(nil, c < len(b.Categorical) && b.Categorical[c]))
		}
		settings[fmt.Sprint("bins ", i)] = fmt.Sprintf("%v: %d rows, missing %v, hash %016x", b.Field, b.Rows(), stage.Marker(b.Missing), hashArrays(arrays...))
	}
}
