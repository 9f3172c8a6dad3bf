package sketch

import (
	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/internal/stage"
)

var format = stage.Format{Kind: "sketch", Version: 1}

type savedHeader struct {
	bins, rows, windows int64
	missing             float64
}

type savedColumn struct {
	categorical, values int64
	weight              float64
}

// MarshalBinary returns the state, to store with a resume token or send to another rank.
func (s *Sketch) MarshalBinary() ([]byte, error) {
	if err := s.flush(); err != nil {
		return nil, err
	}
	columns := make([]savedColumn, len(s.summaries))
	for c, column := range s.summaries {
		if columns[c] = (savedColumn{values: column.values, weight: column.weight}); s.categorical[c] {
			columns[c].categorical = 1
		}
	}
	data := stage.Put(format.Begin(), savedHeader{int64(s.bins), s.rows, s.windows, float64(s.missing)})
	data = stage.Put(data, columns...)
	for _, column := range s.summaries {
		data = stage.Put(data, column.ranks...)
	}
	for _, name := range s.names {
		data = stage.Put(data, []byte(name)...)
	}
	return stage.Seal(data), nil
}

// UnmarshalBinary replaces the state by a saved one, which must agree with the sketch as
// for Merge.
func (s *Sketch) UnmarshalBinary(data []byte) error {
	saved, err := format.Open(data)
	if err != nil {
		return err
	}
	header := stage.TakeOne[savedHeader](saved)
	loaded := state{bins: int(header.bins), missing: float32(header.missing), rows: header.rows, windows: header.windows}
	for _, column := range stage.Take[savedColumn](saved) {
		categorical, read := column.categorical != 0, summary{stage.Take[op.Rank](saved), column.values, column.weight}
		saved.Require(read.sound(categorical) && read.values <= header.rows && header.windows >= 0)
		loaded.categorical, loaded.summaries = append(loaded.categorical, categorical), append(loaded.summaries, read)
	}
	if saved.More() {
		for range loaded.summaries {
			loaded.names = append(loaded.names, string(stage.Take[byte](saved)))
		}
	}
	if err := saved.Close(); err != nil {
		return err
	}
	if err := s.checkLike(&loaded); err != nil {
		return err
	}
	s.Reset()
	loaded.names = s.names
	s.state = loaded
	return nil
}
