// Package infile opens users' files, whatever they are compressed with.
// Formats are told by their first bytes, since standard input has no name and
// downloads are often misnamed.
package infile

import (
	"archive/tar"
	"bufio"
	"cmp"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// ErrCut is what reading a compressed file returns if it ends too soon.
var ErrCut = errors.New("the file is cut short; download or copy it again")

// ErrEmpty is the cause of the error for a table with neither header nor rows.
var ErrEmpty = errors.New("the file is empty")

const (
	bufferSize = 64 << 10
	// maxLayers stops an archive that contains itself.
	maxLayers = 3
	// Real data expands 3 to 50 times, and a file made to exhaust memory 1,000 or more.
	maxExpansion, freeExpansion = 500, 64 << 20
	// maxWindow is the history that a decompressor may keep, as in the zstd command.
	maxWindow = 128 << 20
)

// ErrExpansion is the cause of the error for a file that exceeds MostUnpacked.
var ErrExpansion = fmt.Errorf("the file expands to more than the limit of %d MiB plus %d times its size; if that is right, decompress it first",
	freeExpansion>>20, maxExpansion)

// MostUnpacked returns how many bytes a file of some size may expand to.
func MostUnpacked(size int64) int64 { return freeExpansion + maxExpansion*size }

// File is the decompressed content of a file or stream.
type File struct {
	*bufio.Reader
	// Name is what messages call the file.
	Name string
	// Members is set, and there is nothing to read, for a zip archive of several
	// files. An archive of one file reads as that file.
	Members []*zip.File

	source          *meter
	regular, packed bool
	size, unpacked  int64             // of a regular file, and of all that has come out of it
	seekable        *io.SectionReader // the content, if it lies on disk as it is
	cleanups        []func()
}

// Open opens the file at name, or stdin (by default the process's) if name is
// Stdin.
func Open(name string, stdin io.Reader) (*File, error) {
	if name == Stdin {
		return Wrap("standard input", cmp.Or[io.Reader](stdin, os.Stdin))
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	f := &File{Name: name, cleanups: []func(){func() { _ = file.Close() }}}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		f.regular, f.size, f.seekable = true, info.Size(), io.NewSectionReader(file, 0, info.Size())
	}
	return f.start(file)
}

// Wrap reads from r, which it does not close. A *File is returned as it is.
func Wrap(name string, r io.Reader) (*File, error) {
	if f, ok := r.(*File); ok {
		return f, nil
	}
	return (&File{Name: name}).start(r)
}

func (f *File) start(r io.Reader) (*File, error) {
	f.source = &meter{reader: r}
	f.Reader = bufio.NewReaderSize(f.source, bufferSize)
	for range maxLayers {
		inner, err := f.unpack()
		if err != nil {
			f.Close()
			return nil, fmt.Errorf("%s: %w", f.Name, explain(err))
		}
		if inner == nil {
			break
		}
		f.Reader, f.seekable, f.packed = bufio.NewReaderSize(&meter{reader: expansion{f, inner}}, bufferSize), nil, true
	}
	return f, nil
}

// unpack returns a reader of what the content holds, or nil if it is not packed.
func (f *File) unpack() (io.Reader, error) {
	switch {
	case f.StartsWith("\x1f\x8b"):
		return gzip.NewReader(f.Reader)
	case f.StartsWith("\x28\xb5\x2f\xfd"), f.StartsWith("\x50\x2a\x4d\x18"):
		decoder, err := zstd.NewReader(f.Reader, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err == nil {
			f.cleanups = append(f.cleanups, decoder.Close)
		}
		return decoder, err
	case f.StartsWith("BZh") && f.hasAt(4, "1AY&SY"):
		return bzip2.NewReader(f.Reader), nil
	case f.StartsWith("\xfd7zXZ\x00"):
		if f.xzWindow() > maxWindow {
			return nil, errWindow
		}
		return xz.NewReader(f.Reader)
	case f.StartsWith("PK\x03\x04"):
		return f.unzip()
	case f.hasAt(257, "ustar\x00"), f.hasAt(257, "ustar  \x00"):
		first, err := tar.NewReader(f.Reader).Next()
		if err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("this is a tar archive, starting with %q; unpack it and name the file or folder to read", first.Name)
	}
	return nil, nil
}

var errWindow = fmt.Errorf("decompressing the file needs a window above the limit of %d MiB; decompress it first", maxWindow>>20)

// xzWindow returns the dictionary size that the first block claims, which the
// library would allocate unchecked, or 0.
func (f *File) xzWindow() int64 {
	const flagsAt, longestHeader = 13, 36
	head, _ := f.Peek(longestHeader)
	if len(head) < longestHeader {
		return 0
	}
	filter := head[flagsAt+1:]
	// The top two flags each announce a size.
	for range bits.OnesCount8(head[flagsAt] >> 6) {
		_, size := binary.Uvarint(filter)
		filter = filter[min(max(size, 0), 9):]
	}
	window, _ := lzma.DecodeDictCap(filter[2])
	return window
}

// OpenMember reads one of Members.
func (f *File) OpenMember(member *zip.File) (io.Reader, error) {
	content, err := member.Open()
	if err != nil {
		return nil, err
	}
	f.cleanups = append(f.cleanups, func() { _ = content.Close() })
	return expansion{f, content}, nil
}

// expansion holds all that is unpacked from a file to MostUnpacked.
type expansion struct {
	file   *File
	reader io.Reader
}

func (e expansion) Read(p []byte) (int, error) {
	n, err := e.reader.Read(p)
	if e.file.unpacked += int64(n); e.file.unpacked > MostUnpacked(max(e.file.size, e.file.Consumed())) {
		return n, ErrExpansion
	}
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return n, errWindow
	}
	return n, err
}

func (f *File) unzip() (io.Reader, error) {
	content, err := f.Seekable()
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(content, content.Size())
	if err != nil {
		return nil, fmt.Errorf("the zip archive is damaged or cut short: %w", err)
	}
	members := slices.DeleteFunc(archive.File, func(member *zip.File) bool {
		return member.FileInfo().IsDir() || strings.HasPrefix(path.Base(member.Name), ".")
	})
	if slices.ContainsFunc(members, func(member *zip.File) bool { return member.Name == "xl/workbook.xml" }) {
		return nil, errors.New("this is an Excel workbook; save the sheet as CSV")
	}
	if len(members) != 1 {
		f.Members = members
		return strings.NewReader(""), nil
	}
	return members[0].Open()
}

// StartsWith reports whether the unread content starts with magic.
func (f *File) StartsWith(magic string) bool { return f.hasAt(0, magic) }

func (f *File) hasAt(offset int, magic string) bool {
	// An error recurs at the next read.
	head, _ := f.Peek(offset + len(magic))
	return len(head) > offset && string(head[offset:]) == magic
}

// Seekable returns the whole content for reading in any order, from a temporary
// copy if need be. Nothing may have been read before.
func (f *File) Seekable() (*io.SectionReader, error) {
	if f.seekable != nil {
		return f.seekable, nil
	}
	spool, err := os.CreateTemp("", "edgefeed-*")
	if err != nil {
		return nil, err
	}
	// Where an open file can be removed, not even a killed process leaves it behind.
	_ = os.Remove(spool.Name())
	f.cleanups = append(f.cleanups, func() { _, _ = spool.Close(), os.Remove(spool.Name()) })
	size, err := io.Copy(spool, f.Reader)
	f.seekable = io.NewSectionReader(spool, 0, size)
	return f.seekable, err
}

// IsStream reports whether the file is a pipe, which cannot be opened again.
func (f *File) IsStream() bool { return !f.regular }

// IsPlain reports whether the content lies on disk as it is, so it can be mapped.
func (f *File) IsPlain() bool { return f.regular && !f.packed }

// Consumed returns how many bytes have been read in order, before decompression.
func (f *File) Consumed() int64 { return f.source.bytes }

// Close releases the file. Nothing was written, so nothing can fail.
func (f *File) Close() {
	for _, cleanup := range slices.Backward(f.cleanups) {
		cleanup()
	}
	f.cleanups = nil
}

// meter counts bytes and repeats its first error, which a Peek would swallow.
type meter struct {
	reader io.Reader
	bytes  int64
	err    error
}

func (m *meter) Read(p []byte) (n int, err error) {
	if m.err == nil {
		n, err = m.reader.Read(p)
		if m.bytes += int64(n); errors.Is(err, io.ErrUnexpectedEOF) {
			err = ErrCut
		}
		m.err = err
	}
	return n, m.err
}

func explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return ErrCut
	}
	return err
}
