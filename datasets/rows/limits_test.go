package rows

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// allocatedBy returns all the bytes that job allocates, which bounds its peak.
func allocatedBy(job func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	job()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// readThrough reads every column that can be, and keeps nothing.
func readThrough(content []byte) error {
	r, err := NewReader("f", bytes.NewReader(content), Options{Workers: 1})
	if err != nil {
		return err
	}
	var fields []Field
	for _, field := range r.Fields() {
		if field.Name != "nested" && field.Name != "u64" {
			fields = append(fields, field)
		}
	}
	rows := 0
	for chunk, err := range r.Chunks(fields...) {
		if err != nil {
			return err
		}
		// A column of nulls may rightly have any length.
		if rows += chunk.Rows; rows > 1e6 {
			break
		}
	}
	return nil
}

func arrowSchema(fields ...arrow.Field) []byte {
	var stream bytes.Buffer
	must(0, ipc.NewWriter(&stream, ipc.WithSchema(arrow.NewSchema(fields, nil))).Close())
	return stream.Bytes()
}

func parquetWithFooter(pages, footer []byte) []byte {
	content := append(bytes.Clone(pages), footer...)
	return append(binary.LittleEndian.AppendUint32(content, uint32(len(footer))), "PAR1"...)
}

// changedParquet returns the sample file after a change to its footer.
func changedParquet(change func(*format.FileMetaData)) []byte {
	content := must(os.ReadFile(typeFiles[0]))
	metadata := must(parquet.OpenFile(bytes.NewReader(content), int64(len(content)))).Metadata()
	change(metadata)
	return parquetWithFooter(content, must(thrift.Marshal(new(thrift.CompactProtocol), metadata)))
}

func TestLimitsAreRefusedWithinLittleMemory(t *testing.T) {
	deep := arrow.PrimitiveTypes.Int8
	for range maxNesting {
		deep = arrow.ListOf(deep)
	}
	var keys strings.Builder
	for key := range maxColumns {
		fmt.Fprintf(&keys, `,"%d":0`, key)
	}
	manyFields := arrowSchema(arrow.Field{Name: "a", Type: arrow.Null})
	_, start := flatRoot(manyFields[8:]).child(messageHeader).vector(schemaFields, 4)
	binary.LittleEndian.PutUint32(manyFields[8+start-4:], 1<<32-1)
	wideWindow := must(os.ReadFile("../testdata/edges.csv.xz"))
	wideWindow[16] = 40

	for _, c := range []struct{ name, content, want string }{
		{"no line end", strings.Repeat("a", maxRecordSize+1), "f:1: the row is longer than the limit of 16 MiB"},
		{"open quote", "1,2\n3,4\n\"" + strings.Repeat("aaaaaaa\n", maxRecordSize/7), "f:3: the row is longer"},
		{"wide header", "a" + strings.Repeat(",", 1<<20) + "\n", "f:1: there are more than the limit of 65535 columns"},
		{"wide row", "1,2\n3,4\n" + strings.Repeat(",", 1<<20) + "\n", "f:3: there are more than the limit of 65535 columns"},
		{"many keys", `{"a":0` + keys.String() + "}", "limit of 65535 columns"},
		{"long JSON list", `{"a":[` + strings.Repeat("1,", 2*maxJSONValues) + "1]}", "limit of 1048576 values"},
		{"deep JSON", `{"a":` + strings.Repeat("[", 1<<20), "nested deeper than the limit of 300"},
		{"deep Arrow", string(arrowSchema(arrow.Field{Type: deep})), "f: the columns are nested deeper"},
		{"Arrow fields", string(manyFields), "damaged"},
		{"Arrow metadata", "\xff\xff\xff\xff\xff\xff\xff\x7f", "claims more"},
		{"zstd window", "\x28\xb5\x2f\xfd\x00\xa8\x01\x00\x00", "window above the limit"},
		{"xz window", string(wideWindow), "window above the limit"},
		{"Parquet list", string(parquetWithFooter([]byte("PAR1\x15"), []byte("\x29\xfc\xff\xff\xff\xff\x07"))), "cut short"},
		{"deep Thrift", string(parquetWithFooter([]byte("PAR1\x15"), bytes.Repeat([]byte{0x1c}, 1<<20))), "nested deeper"},
		{"encrypted", "PARE\x15", "encrypted"},
		{"deep Parquet", string(changedParquet(func(m *format.FileMetaData) {
			for range 1000 {
				m.Schema = append(m.Schema, m.Schema[0])
			}
		})), "nested deeper"},
		{"two codecs", string(changedParquet(func(m *format.FileMetaData) { m.RowGroups[1].Columns[0].MetaData.Codec = format.Uncompressed })), "one codec"},
		{"old codec", string(changedParquet(func(m *format.FileMetaData) { m.RowGroups[0].Columns[0].MetaData.Codec = format.Lz4 })), "Hadoop's LZ4"},
		{"pages elsewhere", string(changedParquet(func(m *format.FileMetaData) { m.RowGroups[0].Columns[0].FilePath = "other" })), "other files"},
		{"columns that slip", string(changedParquet(func(m *format.FileMetaData) {
			a, b := &m.RowGroups[0].Columns[0], &m.RowGroups[1].Columns[0]
			*a, *b = *b, *a
		})), "a row group of 2 rows has 1 values"},
	} {
		var err error
		if size := allocatedBy(func() { err = readThrough([]byte(c.content)) }); size > 256<<20 {
			t.Errorf("%s: refusing it took %d MiB", c.name, size>>20)
		}
		expect(t, c.name, "", err, "error: "+c.want)
	}
}

func TestExpansionIsLimited(t *testing.T) {
	frame := must(zstd.NewWriter(nil)).EncodeAll(append([]byte("PAR1\x15"), make([]byte, 4<<20)...), nil)
	_, err := NewReader("f", bytes.NewReader(bytes.Repeat(frame, 1000)), Options{})
	expect(t, "4 GiB", "", err, "error: expands to more than the limit")
}

func TestFastPathReadsNumbersAsStrconvDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	var want []string
	for row := range 20000 {
		cell := strconv.FormatFloat(random.Float64()*float64(uint64(1)<<random.IntN(62)), 'f', random.IntN(19), 64)
		fmt.Fprintf(&text, "%d,%s\n", row, cell)
		want = append(want, fmt.Sprint(row, "/", strconv.FormatFloat(must(strconv.ParseFloat(cell, 64)), 'f', -1, 64)))
	}
	got, err := readAll(must(NewReader("f", strings.NewReader(text.String()), Options{})), Field{Type: ID}, Field{Position: 1, Type: Float})
	if err != nil || strings.Join(got, " ") != strings.Join(want, " ") {
		t.Errorf("the values differ, or there is the error %v", err)
	}
}

func fuzzBinary(f *testing.F, paths ...string) {
	for _, path := range paths {
		f.Add(must(os.ReadFile(path)))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if size := allocatedBy(func() { _ = readThrough(content) }); size > 1<<30 {
			t.Errorf("%d bytes took %d MiB", len(content), size>>20)
		}
	})
}

func FuzzParquet(f *testing.F) { fuzzBinary(f, typeFiles[0], "../testdata/edges.parquet") }
func FuzzArrow(f *testing.F)   { fuzzBinary(f, typeFiles[1], typeFiles[2], "../testdata/edges.arrow") }
