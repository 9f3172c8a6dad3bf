package sketch_test

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"github.com/edgefeed/edgefeed/internal/stage"
	st "github.com/edgefeed/edgefeed/internal/stage/stagetest"
	"github.com/edgefeed/edgefeed/loader/sketch"
)

// The stored sketch has the rows (1, 0), (2.5, 2) and (-1, 2), of which -1 is missing.
const storedSketch = "testdata/sketch-v1"

var storedConfig = sketch.Config{Columns: 2, Bins: 4, Categorical: []bool{false, true}, Missing: new(float32(-1)), MemoryBudget: 64 << 10}

func TestAStoredSketchIsStillRead(t *testing.T) {
	s := newSketch(t, storedConfig)
	st.Check(s.UnmarshalBinary(st.Stored(storedSketch)))
	if cuts := st.Must(s.Cuts()).Values; !reflect.DeepEqual(cuts, [][]float32{{2.5, 5.00001}, {0, 1, 2}}) {
		t.Errorf("the cuts are %v", cuts)
	}
	if count := st.Must(s.Counts())[0]; count != (sketch.Count{Values: 2, Weight: 2, LeftOut: 1}) {
		t.Errorf("the count is %+v", count)
	}
}

func TestOtherStateIsRefusedAndChangesNothing(t *testing.T) {
	s, state := newSketch(t, storedConfig), st.Stored(storedSketch)
	st.Check(s.UnmarshalBinary(state))
	newer := slices.Clone(state)
	newer[bytes.IndexByte(newer, '\n')+1]++
	st.WantError(t, s.UnmarshalBinary(newer), "format 2")
	st.WantError(t, s.UnmarshalBinary(state[:len(state)-1]), "damaged")
	st.WantError(t, s.UnmarshalBinary([]byte("tree\n")), "not a saved sketch")
	st.WantError(t, s.UnmarshalBinary(st.Must(newSketch(t, sketch.Config{Columns: 3}).MarshalBinary())), "3 columns")
	if !bytes.Equal(st.Must(s.MarshalBinary()), state) {
		t.Error("the state has changed")
	}
}

func FuzzSavedSketch(f *testing.F) {
	f.Add(st.Unseal(st.Stored(storedSketch)))
	f.Fuzz(func(t *testing.T, body []byte) {
		s := newSketch(t, storedConfig)
		if s.UnmarshalBinary(stage.Seal(body)) != nil {
			return
		}
		st.Check(s.Add([]float32{3, 1, 4, 1, 5, 1}, sketch.Weights{}))
		st.Closing(t, st.Must(sketch.NewBinner[uint32](st.Must(s.Cuts()), sketch.Options{})))
	})
}
