package rows

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"

	"github.com/edgefeed/edgefeed/internal/infile"
	"github.com/edgefeed/edgefeed/internal/mem"
	"github.com/edgefeed/edgefeed/internal/npy"
)

// arrowTable is an Arrow IPC file (Feather version 2) or stream.
type arrowTable struct {
	columns
	name      string
	opt       *Options
	records   interface{ Read() (arrow.Record, error) }
	count     int     // of records, or 0 in a stream
	paths     [][]int // of each field: its column, then its place in each enclosing struct
	allocator boundedAllocator
}

func openArrow(file *infile.File, opt *Options) (table, error) {
	a := &arrowTable{name: file.Name, opt: opt, columns: columns{named: true, typed: true}}
	a.allocator = boundedAllocator{Allocator: memory.NewGoAllocator(), memory: mem.Limit()}
	return a, guarded(a.name, "Arrow", func() error {
		if !file.StartsWith("ARROW1") {
			stream, err := ipc.NewReaderFromMessageReader(&arrowMessages{file: file, allocator: &a.allocator}, ipc.WithAllocator(&a.allocator))
			if err == nil {
				a.records = stream
				a.addFields(stream.Schema().Fields(), "", nil)
			}
			return err
		}
		content, err := file.Seekable()
		if err != nil {
			return err
		}
		if err := checkArrowFile(content); err != nil {
			return err
		}
		a.allocator.stored = content.Size()
		reader, err := ipc.NewFileReader(content, ipc.WithAllocator(&a.allocator))
		if err == nil {
			a.records, a.count = reader, reader.NumRecords()
			a.addFields(reader.Schema().Fields(), "", nil)
		}
		return err
	})
}

// addFields makes a field of each member of a struct, as Parquet does.
func (a *arrowTable) addFields(columns []arrow.Field, prefix string, parent []int) {
	for position, column := range columns {
		t, path := column.Type, append(slices.Clip(parent), position)
		if members, ok := t.(*arrow.StructType); ok {
			a.addFields(members.Fields(), prefix+column.Name+".", path)
			continue
		}
		field := Field{Name: prefix + column.Name, Position: len(a.fields), Nullable: true}
		if list, ok := t.(arrow.ListLikeType); ok {
			field.List, t = true, list.Elem()
		}
		if dictionary, ok := t.(*arrow.DictionaryType); ok {
			t = dictionary.ValueType
		}
		switch id := t.ID(); {
		case arrow.IsInteger(id), id == arrow.BOOL:
			field.Type = Int
		case arrow.IsFloating(id), arrow.IsDecimal(id), id == arrow.FLOAT16, id == arrow.NULL:
			field.Type = Float
		case id == arrow.TIMESTAMP, id == arrow.DATE32, id == arrow.DATE64:
			field.Type = Time
		}
		a.fields, a.paths = append(a.fields, field), append(a.paths, path)
	}
}

func (a *arrowTable) read(fields []Field, emit func(*Chunk) bool) error {
	b := newBinaryBuilder(a.name, fields, a.opt)
	for index := 1; ; index++ {
		var record arrow.Record
		a.allocator.given = 0
		err := guarded(a.name, "Arrow", func() (err error) {
			if record, err = a.records.Read(); errors.Is(err, io.EOF) && index > a.count {
				return nil
			}
			return err
		})
		if err != nil || record == nil {
			return err
		}
		for from := 0; from < int(record.NumRows()); from += b.Rows {
			b.reset()
			b.Rows = min(int(record.NumRows())-from, chunkRows(fields, a.fields))
			if err := guarded(a.name, "Arrow", func() error { return a.addRows(b, record, from) }); err != nil {
				return err
			}
			if a.count > 0 {
				b.share = float64(index) / float64(a.count)
			}
			if !emit(b.finish()) {
				return nil
			}
			b.first += int64(b.Rows)
		}
	}
}

func (a *arrowTable) addRows(b *builder, record arrow.Record, from int) error {
	for i := range b.decoders {
		d := &b.decoders[i]
		path := a.paths[d.Position]
		field, column, structs := record.Schema().Field(path[0]), record.Column(path[0]), []arrow.Array(nil)
		for _, member := range path[1:] {
			field = field.Type.(*arrow.StructType).Field(member)
			column, structs = column.(*array.Struct).Field(member), append(structs, column)
		}
		add := arrowAdder(d, column, textAdder(d, field, d.addCell))
		for row := range b.Rows {
			var fault error
			if column.IsValid(from+row) && !slices.ContainsFunc(structs, func(s arrow.Array) bool { return s.IsNull(from + row) }) {
				fault = add(from + row)
			}
			if err := d.endRow(row, fault); err != nil {
				return fmt.Errorf("%s: %w", b.Where(row), err)
			}
		}
	}
	return nil
}

// arrowAdder returns a function that adds one valid element of column, with
// addText if it is text.
func arrowAdder(d *decoder, column arrow.Array, addText func([]byte) error) func(i int) error {
	switch c := column.(type) {
	case *array.Int8:
		return intAdder(d, c.Int8Values())
	case *array.Int16:
		return intAdder(d, c.Int16Values())
	case *array.Int32:
		return intAdder(d, c.Int32Values())
	case *array.Int64:
		return intAdder(d, c.Int64Values())
	case *array.Uint8:
		return intAdder(d, c.Uint8Values())
	case *array.Uint16:
		return intAdder(d, c.Uint16Values())
	case *array.Uint32:
		return intAdder(d, c.Uint32Values())
	case *array.Uint64:
		return func(i int) error { return d.addUint(c.Value(i)) }
	case *array.Boolean:
		return func(i int) error { d.addBool(c.Value(i)); return nil }
	case *array.Float16:
		return func(i int) error { return d.addFloat(float64(npy.FromFloat16(c.Value(i).Uint16())), 32) }
	case *array.Float32:
		return func(i int) error { return d.addFloat(float64(c.Value(i)), 32) }
	case *array.Float64:
		return func(i int) error { return d.addFloat(c.Value(i), 64) }
	case *array.Decimal128:
		scale := int(c.DataType().(*arrow.Decimal128Type).Scale)
		return func(i int) error { return d.addDecimal(c.Value(i).BigInt().String(), scale) }
	case *array.Decimal256:
		scale := int(c.DataType().(*arrow.Decimal256Type).Scale)
		return func(i int) error { return d.addDecimal(c.Value(i).BigInt().String(), scale) }
	case *array.Timestamp:
		unit := c.DataType().(*arrow.TimestampType).Unit
		return func(i int) error { return d.addTime(c.Value(i).ToTime(unit)) }
	case *array.Date32:
		return func(i int) error { return d.addTime(c.Value(i).ToTime()) }
	case *array.Date64:
		return func(i int) error { return d.addTime(c.Value(i).ToTime()) }
	case interface{ Value(int) string }:
		var text []byte
		return func(i int) error { text = append(text[:0], c.Value(i)...); return addText(text) }
	case interface{ Value(int) []byte }:
		return func(i int) error { return addText(c.Value(i)) }
	case *array.Null:
		return func(int) error { return nil }
	case *array.Dictionary:
		add := itemAdder(d, c.Dictionary(), addText)
		return func(i int) error { return add(c.GetValueIndex(i)) }
	case array.ListLike:
		if _, nested := c.ListValues().(array.ListLike); nested {
			break
		}
		add := itemAdder(d, c.ListValues(), textAdder(d, c.DataType().(arrow.ListLikeType).ElemField(), d.addValue))
		return func(i int) (err error) {
			for item, end := c.ValueOffsets(i); item < end && err == nil; item++ {
				if err = add(int(item)); err == nil {
					err = d.checkSize()
				}
			}
			return err
		}
	}
	return func(int) error { return errors.New("its type, " + column.DataType().String() + ", cannot be read") }
}

// textAdder returns addText, unless a field's bytes are UUIDs.
func textAdder(d *decoder, field arrow.Field, addText func([]byte) error) func([]byte) error {
	if extension, _ := field.Metadata.GetValue(ipc.ExtensionTypeKeyName); extension == "arrow.uuid" {
		return func(id []byte) error { return d.addValue(spellUUID(id)) }
	}
	return addText
}

// itemAdder is arrowAdder for elements that may be null.
func itemAdder(d *decoder, items arrow.Array, addText func([]byte) error) func(i int) error {
	add := arrowAdder(d, items, addText)
	return func(i int) error {
		if items.IsNull(i) || items.DataType().ID() == arrow.NULL {
			return d.addNull()
		}
		return add(i)
	}
}

func intAdder[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32](d *decoder, values []T) func(i int) error {
	return func(i int) error { d.addInt(int64(values[i])); return nil }
}
