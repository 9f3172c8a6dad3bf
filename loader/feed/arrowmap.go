package feed

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/edsrzf/mmap-go"
	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/klauspost/compress/zstd"

	"github.com/edgefeed/edgefeed/loader"
)

// mappedArrow is an Arrow IPC file in memory. Arrow's own reader copies each record twice
// and allocates whatever sizes a damaged file claims, so this finds the buffers itself.
type mappedArrow struct {
	data mmap.MMap
	// blocks says where each record is.
	blocks  []byte
	decoder *zstd.Decoder
}

// Fields of the tables in Arrow's File.fbs, Schema.fbs and Message.fbs, and the sizes of
// their structs.
const (
	footerSchema, footerRecords                  = 1, 3
	schemaMetadata                               = 2
	pairKey, pairValue                           = 0, 1
	messageHeader                                = 2
	recordNodes, recordBuffers, recordCompressed = 1, 2, 3

	blockSize, nodeSize, bufferSize = 24, 16, 16
)

func foreignFile(path string, cause error) error {
	if cause == nil {
		return fmt.Errorf("%s is in the way, and this feed did not write it: move it away", path)
	}
	return fmt.Errorf("%s is damaged or is not this feed's (%w): move it away, and serve will write it again", path, cause)
}

// mapArrow maps a file that must have the tag.
func mapArrow(in folder, name, tag string) (*mappedArrow, error) {
	a := new(mappedArrow)
	err := in.read(name, func(file *os.File) error {
		info, err := file.Stat()
		if err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			a.data, err = mmap.Map(file, mmap.RDONLY, 0)
		}
		return err
	})
	if err == nil {
		if err = a.readFooter(tag); err != nil {
			err = foreignFile(in.join(name), err)
		}
	}
	if err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

func (a *mappedArrow) close() {
	if a.data != nil {
		_ = a.data.Unmap() // fails only for memory that is not mapped
	}
}

func (a *mappedArrow) records() int { return len(a.blocks) / blockSize }

// outOfBounds lets Go's bounds checks validate the offsets in a file. It must be deferred.
func outOfBounds(err *error) {
	if recover() != nil {
		*err = errors.New("its Arrow metadata points outside it")
	}
}

func (a *mappedArrow) readFooter(wantTag string) (err error) {
	defer outOfBounds(&err)
	data, ok := bytes.CutSuffix(a.data, ipc.Magic)
	if !ok {
		return errors.New("it does not end as an Arrow file does")
	}
	end := len(data) - 4
	footer := rootTable(data[end-int(binary.LittleEndian.Uint32(data[end:])) : end : end])
	a.blocks = footer.vector(footerRecords, blockSize)
	for _, pair := range footer.child(footerSchema).children(schemaMetadata) {
		if string(pair.vector(pairKey, 1)) == tagKey && string(pair.vector(pairValue, 1)) == wantTag {
			return nil
		}
	}
	return fmt.Errorf("it lacks the tag %q", wantTag)
}

// maxBufferBytes bounds what one list may be decompressed to.
const maxBufferBytes = 16 << 30

// decompress lets its result grow with the data, and only then looks at the claimed size.
func (a *mappedArrow) decompress(frame []byte, size int64) (_ []byte, err error) {
	if a.decoder == nil {
		if a.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(32<<20)); err != nil {
			return nil, err
		}
	}
	if err := a.decoder.Reset(bytes.NewReader(frame)); err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(a.decoder, min(size, maxBufferBytes)))
	if err == nil && int64(len(data)) != size {
		err = fmt.Errorf("a buffer has %d bytes instead of %d", len(data), size)
	}
	return data, err
}

// buffers returns the lengths of a record's arrays and their buffers, both depth first.
func (a *mappedArrow) buffers(record int) (lengths []int64, buffers [][]byte, err error) {
	defer outOfBounds(&err)
	number := func(from []byte) int64 { return int64(binary.LittleEndian.Uint64(from)) }
	part := func(of []byte, at, n int64) []byte { return of[at:len(of):len(of)][:n:n] }

	block := a.blocks[record*blockSize:]
	at, metadataSize := number(block), int64(binary.LittleEndian.Uint32(block[8:]))
	const prefix = 8 // a continuation marker and a length
	header := rootTable(part(a.data, at+prefix, metadataSize-prefix)).child(messageHeader)
	body := part(a.data, at+metadataSize, number(block[16:]))

	for nodes := header.vector(recordNodes, nodeSize); len(nodes) > 0; nodes = nodes[nodeSize:] {
		lengths = append(lengths, number(nodes))
	}
	for places := header.vector(recordBuffers, bufferSize); len(places) > 0; places = places[bufferSize:] {
		if (at+metadataSize+number(places))%8 != 0 {
			return nil, nil, errors.New("a buffer is not aligned")
		}
		buffer := part(body, number(places), number(places[8:]))
		if header.field(recordCompressed) != 0 && len(buffer) > 0 {
			if buffer, err = a.decompress(buffer[8:], number(buffer)); err != nil {
				return nil, nil, err
			}
		}
		buffers = append(buffers, buffer)
	}
	return lengths, buffers, nil
}

// batch returns a record's batch, which is valid until close. The schema's columns are
// numbers or lists of them.
func (a *mappedArrow) batch(i int, schema *arrow.Schema) (_ *loader.Batch, err error) {
	lengths, buffers, err := a.buffers(i)
	if err != nil {
		return nil, err
	}
	defer outOfBounds(&err)
	// Every array has a bitmap of nulls, which is empty, and one more buffer.
	var next func(kind arrow.DataType) arrow.ArrayData
	next = func(kind arrow.DataType) arrow.ArrayData {
		n, values := lengths[0], buffers[1]
		lengths, buffers = lengths[1:], buffers[2:]
		var children []arrow.ArrayData
		if list, ok := kind.(*arrow.ListType); ok {
			children = append(children, next(list.Elem()))
		} else if n < 0 || n > int64(len(values)/kind.(arrow.FixedWidthDataType).Bytes()) {
			err, n = errors.New("an array is longer than its buffer"), 0
		}
		return array.NewData(kind, int(n), []*memory.Buffer{nil, memory.NewBufferBytes(values)}, children, 0, 0)
	}
	columns := make([]arrow.Array, schema.NumFields())
	for c := range columns {
		columns[c] = array.MakeFromData(next(schema.Field(c).Type))
		if list, ok := columns[c].(*array.List); ok && int(list.Offsets()[1]) != list.ListValues().Len() {
			err = errors.New("a list's offsets do not fit its values")
		}
	}
	if err != nil {
		return nil, err
	}
	return loader.FromRecord(array.NewRecord(schema, columns, 1))
}

// table reads a FlatBuffers table by field number, and panics outside its bytes.
type table struct{ flatbuffers.Table }

func rootTable(data []byte) table {
	return table{flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}}
}

// field returns the offset of a field, or 0 if it is absent.
func (t table) field(number int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(flatbuffers.VOffsetT(4 + 2*number)))
}

func (t table) at(pointer flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(pointer)}}
}

func (t table) child(number int) table { return t.at(t.Pos + t.field(number)) }

// vector returns the bytes of a string, or of a vector whose elements have the size.
func (t table) vector(number, size int) []byte {
	field := t.field(number)
	if field == 0 {
		return nil
	}
	n := t.VectorLen(field) * size
	return t.Bytes[t.Vector(field):][:n:n]
}

func (t table) children(number int) (tables []table) {
	for at := 0; at < len(t.vector(number, 4)); at += 4 {
		tables = append(tables, t.at(t.Vector(t.field(number))+flatbuffers.UOffsetT(at)))
	}
	return tables
}
