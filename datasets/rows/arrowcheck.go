package rows

// Arrow's library allocates whatever a file's metadata claims, and follows its
// schema to any depth. Neither failure can be recovered from, so the claims are
// checked here first. Reading outside the metadata panics, which guarded reports.

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/edgefeed/edgefeed/internal/infile"
)

// The numbers of fields in Arrow's File.fbs, Message.fbs and Schema.fbs.
const (
	footerSchema, footerDictionaries, footerBatches = 1, 2, 3
	messageKind, messageHeader, messageBodySize     = 1, 2, 3
	schemaFields, schemaMetadata                    = 1, 2
	fieldName, fieldChildren, fieldMetadata         = 0, 5, 6
	fieldKind, fieldType, decimalBits               = 2, 3, 2
	dictionaryBatch                                 = 1
	batchBuffers, batchVariadicCounts               = 2, 4
	metadataKey, metadataValue                      = 0, 1
)

const continuation = 0xffffffff

// flatTable is a FlatBuffers table.
type flatTable struct{ flatbuffers.Table }

func flatRoot(data []byte) *flatTable {
	return &flatTable{flatbuffers.Table{Bytes: data[:len(data):len(data)], Pos: flatbuffers.GetUOffsetT(data)}}
}

func flatSlot(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }

func (t *flatTable) at(position flatbuffers.UOffsetT) *flatTable {
	return &flatTable{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(position)}}
}

func (t *flatTable) child(field int) *flatTable {
	return t.at(t.Pos + flatbuffers.UOffsetT(t.Offset(flatSlot(field))))
}

// vector returns the bytes of a vector's items, and where they start.
func (t *flatTable) vector(field, itemSize int) ([]byte, flatbuffers.UOffsetT) {
	offset := flatbuffers.UOffsetT(t.Offset(flatSlot(field)))
	if offset == 0 {
		return nil, 0
	}
	return t.Bytes[t.Vector(offset):][:t.VectorLen(offset)*itemSize], t.Vector(offset)
}

func (t *flatTable) eachTable(field int, visit func(*flatTable) error) (err error) {
	items, start := t.vector(field, flatbuffers.SizeUOffsetT)
	for at := 0; at < len(items) && err == nil; at += flatbuffers.SizeUOffsetT {
		err = visit(t.at(start + flatbuffers.UOffsetT(at)))
	}
	return err
}

// schemaCheck adds up a schema, whose parts may be shared or form a cycle.
type schemaCheck struct{ fields, bytes int }

func checkArrowSchema(schema *flatTable) error {
	if fields, _ := schema.vector(schemaFields, flatbuffers.SizeUOffsetT); len(fields) > maxColumns*flatbuffers.SizeUOffsetT {
		return errColumns
	}
	var c schemaCheck
	return cmp.Or(schema.eachTable(schemaMetadata, c.pair), schema.eachTable(schemaFields, func(f *flatTable) error { return c.field(f, 1) }))
}

func (c *schemaCheck) field(f *flatTable, depth int) error {
	// A list takes two fields.
	if c.fields++; c.fields > 2*maxColumns {
		return errColumns
	}
	if depth > maxNesting {
		return errNesting
	}
	const decimalKind = 7
	if f.GetByteSlot(flatSlot(fieldKind), 0) == decimalKind && f.child(fieldType).GetInt32Slot(flatSlot(decimalBits), 128) < 128 {
		return limitError("it has a decimal32 or decimal64 column; cast that to decimal128, or save the table as Parquet")
	}
	return cmp.Or(c.text(f, fieldName), f.eachTable(fieldMetadata, c.pair),
		f.eachTable(fieldChildren, func(child *flatTable) error { return c.field(child, depth+1) }))
}

func (c *schemaCheck) pair(t *flatTable) error {
	return cmp.Or(c.text(t, metadataKey), c.text(t, metadataValue))
}

func (c *schemaCheck) text(t *flatTable, field int) error {
	const stringHeader = 16
	text, _ := t.vector(field, 1)
	if c.bytes += stringHeader + len(text); c.bytes > maxMetadataSize {
		return errClaim
	}
	return nil
}

// readArrowMessage returns a message's checked metadata, or io.EOF at the marker
// that ends a stream. The format makes that optional, but without it a stream that
// is cut between batches would pass for a whole one.
func readArrowMessage(r io.Reader) ([]byte, error) {
	size := uint32(continuation)
	// Messages from before Arrow 0.15 have only the size.
	for words := 0; words < 2 && size == continuation; words++ {
		if err := binary.Read(r, binary.LittleEndian, &size); err != nil {
			return nil, fmt.Errorf("the stream has no end marker: %w", cutIfEnded(err))
		}
	}
	if size == 0 {
		return nil, io.EOF
	}
	if size > maxMetadataSize {
		return nil, errClaim
	}
	var metadata bytes.Buffer
	if _, err := io.CopyN(&metadata, r, int64(size)); err != nil {
		return nil, cutIfEnded(err)
	}
	message := flatRoot(metadata.Bytes())
	header := message.child(messageHeader)
	switch ipc.MessageType(message.GetByteSlot(flatSlot(messageKind), 0)) {
	case ipc.MessageSchema:
		return metadata.Bytes(), checkArrowSchema(header)
	case ipc.MessageRecordBatch:
		return metadata.Bytes(), checkArrowBatch(header)
	case ipc.MessageDictionaryBatch:
		return metadata.Bytes(), checkArrowBatch(header.child(dictionaryBatch))
	}
	return nil, errors.New("a message is not part of a table")
}

func checkArrowBatch(batch *flatTable) error {
	const bufferSize = 16
	buffers, _ := batch.vector(batchBuffers, bufferSize)
	for counts, _ := batch.vector(batchVariadicCounts, 8); len(counts) > 0; counts = counts[8:] {
		if binary.LittleEndian.Uint64(counts) > uint64(len(buffers)/bufferSize) {
			return errClaim
		}
	}
	return nil
}

func checkArrowFile(content *io.SectionReader) error {
	data, err := readFooter(content, "ARROW1")
	if err != nil {
		return err
	}
	footer := flatRoot(data)
	if err := checkArrowSchema(footer.child(footerSchema)); err != nil {
		return err
	}
	// A block is an offset, the size of its metadata and the size of its body.
	const blockSize = 24
	left := uint64(content.Size())
	for _, field := range []int{footerDictionaries, footerBatches} {
		for blocks, _ := footer.vector(field, blockSize); len(blocks) > 0; blocks = blocks[blockSize:] {
			head, body := uint64(binary.LittleEndian.Uint32(blocks[8:])), binary.LittleEndian.Uint64(blocks[16:])
			if head > left || body > left-head {
				return errClaim
			}
			left -= head + body
			if _, err := readArrowMessage(io.NewSectionReader(content, int64(binary.LittleEndian.Uint64(blocks)), int64(head))); err != nil {
				return cutIfEnded(err)
			}
		}
	}
	return checkNotJoined(content, int64(left)-int64(len(data)), "ARROW1")
}

// arrowMessages reads a stream, with memory that grows as its bytes arrive.
type arrowMessages struct {
	file      io.Reader
	allocator *boundedAllocator
	body      bytes.Buffer // records copy what they need of it
}

func (m *arrowMessages) Retain()  {}
func (m *arrowMessages) Release() {}

func (m *arrowMessages) Message() (*ipc.Message, error) {
	metadata, err := readArrowMessage(m.file)
	if errors.Is(err, io.EOF) {
		// Reading on also makes a decompressor check its checksum.
		if _, err = io.ReadFull(m.file, make([]byte, 1)); err == nil {
			err = errJoined
		}
	}
	if err != nil {
		return nil, err
	}
	m.body.Reset()
	size, err := io.CopyN(&m.body, m.file, flatRoot(metadata).GetInt64Slot(flatSlot(messageBodySize), 0))
	if err != nil {
		return nil, cutIfEnded(err)
	}
	m.allocator.stored += size
	return ipc.NewMessage(memory.NewBufferBytes(metadata), memory.NewBufferBytes(m.body.Bytes())), nil
}

// boundedAllocator turns an impossible size into a panic, which can be recovered
// from, unlike running out of memory.
type boundedAllocator struct {
	memory.Allocator
	memory int64 // the machine's bytes
	stored int64 // the file's bytes, as far as they are known
	given  int64 // for the current record
}

func (a *boundedAllocator) Allocate(size int) []byte { return a.Reallocate(size, nil) }

func (a *boundedAllocator) Reallocate(size int, data []byte) []byte {
	if int64(size) > min(infile.MostUnpacked(a.stored), a.memory)-a.given {
		panic(fmt.Sprintf("a buffer claims %d bytes, above the limit for a file of this size", size))
	}
	if a.given += int64(size - len(data)); data == nil {
		return a.Allocator.Allocate(size)
	}
	return a.Allocator.Reallocate(size, data)
}
