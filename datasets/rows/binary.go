package rows

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/edgefeed/edgefeed/internal/infile"
)

// chunkRows returns how many rows make a chunk of a binary file with some columns.
func chunkRows(fields, columns []Field) int {
	const chunkValues, rowsOfLists = 1 << 17, 1024
	rows := max(256, chunkValues/max(1, len(fields)))
	if slices.ContainsFunc(fields, func(f Field) bool { return f.List || columns[f.Position].List || columns[f.Position].Type == Text }) {
		return min(rows, rowsOfLists)
	}
	return rows
}

// guarded runs a step of a library that may panic on a damaged file.
func guarded(name, kind string, step func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		switch limit, limited := errors.AsType[limitError](err); {
		case err == nil || errors.As(err, new(*FieldError)):
		case limited:
			err = fmt.Errorf("%s: %w", name, limit)
		default:
			err = fmt.Errorf("%s: the %s file is damaged or cut short: %w", name, kind, err)
		}
	}()
	return step()
}

// newBinaryBuilder returns a builder whose chunks count rows rather than lines.
func newBinaryBuilder(name string, fields []Field, opt *Options) *builder {
	b := newBuilder(fields, nil)
	for i := range b.decoders {
		b.decoders[i].notation = notation{decimal: opt.Decimal, order: opt.DateOrder}
	}
	b.file, b.byRow, b.first = name, true, 1
	return b
}

var errClaim = errors.New("its metadata claims more than there is")

var errJoined = limitError("this is several files joined end to end, of which only one could be read; name their folder instead")

// checkNotJoined catches what cat makes of shards. The last one's footer then
// accounts for all but some unclaimed bytes, near whose end two marks meet.
func checkNotJoined(content *io.SectionReader, unclaimed int64, mark string) error {
	const reach = 1 << 20
	from := max(0, unclaimed-reach)
	near, err := io.ReadAll(io.NewSectionReader(content, from, max(0, unclaimed)-from+int64(len(mark))))
	if bytes.Contains(near, []byte(mark+mark)) {
		return errJoined
	}
	return err
}

// cutIfEnded keeps the end of the file from passing for that of the table.
func cutIfEnded(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return infile.ErrCut
	}
	return err
}

// readFooter returns the metadata that precedes its size and a file's last mark,
// as in both Arrow and Parquet.
func readFooter(content *io.SectionReader, mark string) ([]byte, error) {
	tail := make([]byte, 4+len(mark))
	if _, err := content.ReadAt(tail, content.Size()-int64(len(tail))); err != nil || string(tail[4:]) != mark {
		return nil, fmt.Errorf("it does not end with %s", mark)
	}
	size := int64(binary.LittleEndian.Uint32(tail))
	start := content.Size() - int64(len(tail)) - size
	if start < 0 || size > maxMetadataSize {
		return nil, errClaim
	}
	footer := make([]byte, size)
	_, err := content.ReadAt(footer, start)
	return footer, err
}
