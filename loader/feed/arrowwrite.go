package feed

import (
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
)

// tagKey is the key of the schema's metadata that says whose file this is.
const tagKey = "edgefeed"

// batchTag ties a batch file to its feed, its rank and its place in them.
func batchTag(m *Manifest, rank int, from int64) string {
	return fmt.Sprintf("%s/%d/%d", m.ID, rank, from)
}

// arrowWriter writes an Arrow IPC file whose schema holds a tag.
type arrowWriter struct {
	schema *arrow.Schema
	file   *ipc.FileWriter
}

func newArrowWriter(to *tempFile, fields []arrow.Field, tag string, compress bool) (*arrowWriter, error) {
	metadata := arrow.NewMetadata([]string{tagKey}, []string{tag})
	schema := arrow.NewSchema(fields, &metadata)
	options := []ipc.Option{ipc.WithSchema(schema)}
	if compress {
		options = append(options, ipc.WithZstd())
	}
	file, err := ipc.NewFileWriter(to, options...)
	return &arrowWriter{schema, file}, err
}

func (w *arrowWriter) write(columns []arrow.Array) error {
	record := array.NewRecord(w.schema, columns, -1)
	defer record.Release()
	return w.file.Write(record)
}

// recordBound is the most that a record adds to its file, compressed or not.
func recordBound(record arrow.Record) int64 {
	const perRecord, perColumn = 256, 320
	bound := perRecord + perColumn*record.NumCols()
	for _, column := range record.Columns() {
		for _, values := range column.Data().Children() {
			bytes := int64(values.Buffers()[1].Len())
			bound += bytes + bytes/256
		}
	}
	return bound
}

// schemaBound is the most that a file takes without records. It has its schema twice.
func schemaBound(columns []Column) int64 {
	bound := int64(1024)
	for _, c := range columns {
		bound += 2 * int64(192+len(c.Name))
	}
	return bound
}
