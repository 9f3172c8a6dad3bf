package npy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The files here were written by NumPy.
const samples = "../../datasets/testdata/"

func TestWritesWhatNumPyWrites(t *testing.T) {
	want := must(os.ReadFile(samples + "2xE.npy"))
	values := []int64{0, 0, 1, 3, 3, 1, 2, 2, 0, 1}
	var whole bytes.Buffer
	if err := Write(&whole, values, 2, 5); err != nil || !bytes.Equal(whole.Bytes(), want) {
		t.Errorf("wrote %q, %v", whole.Bytes(), err)
	}

	file := must(os.Create(filepath.Join(t.TempDir(), "a.npy")))
	defer func() { _ = file.Close() }()
	w := NewWriter(file, DTypeOf[int64](), 5)
	must(w.Write(want[len(want)-80 : len(want)-8]))
	if _, err := w.Finish(); err == nil {
		t.Error("half a row was accepted")
	}
	must(w.Write(want[len(want)-8:]))
	must(w.Finish())
	if got := must(os.ReadFile(file.Name())); !bytes.Equal(got, want) {
		t.Errorf("wrote %q in pieces", got)
	}
}

func TestReadsEveryLayout(t *testing.T) {
	want := []float32{0, 1, 0, 2, 1, 2, 3, 0, 3, 1}
	for _, name := range []string{"Ex2.npy", "Ex2-fortran.npy", "Ex2-big-endian.npy"} {
		for _, a := range []*Array{must(Map(samples + name)), must(Read(bytes.NewReader(must(os.ReadFile(samples + name)))))} {
			if got := must(As[float32](a)); !slices.Equal(got, want) || !slices.Equal(a.Shape, []int{5, 2}) {
				t.Errorf("%s: %v of shape %v", name, got, a.Shape)
			}
			if _, err := Values[bool](a); err == nil || a.Close() != nil {
				t.Errorf("%s passes for Booleans, or does not close", name)
			}
		}
	}
}

func TestFloat16AgreesWithItsDefinition(t *testing.T) {
	for half := range uint16(0x7c00) {
		exponent, fraction := int(half>>10), float64(half&0x3ff)
		want := math.Ldexp(fraction, -24)
		if exponent > 0 {
			want = math.Ldexp(1024+fraction, exponent-25)
		}
		if float64(FromFloat16(half)) != want || float64(FromFloat16(half|0x8000)) != -want {
			t.Fatalf("%#x gives %v, want %v", half, FromFloat16(half), want)
		}
	}
	if got := fmt.Sprint(FromFloat16(0xfc00), FromFloat16(0x7e00)); got != "-Inf NaN" {
		t.Error(got)
	}
}

func file(descr, shape string, data int) []byte {
	header := fmt.Sprintf("{'descr': %s, 'fortran_order': False, 'shape': %s, }\n", descr, shape)
	return slices.Concat(binary.LittleEndian.AppendUint16([]byte(Magic+"\x01\x00"), uint16(len(header))), []byte(header), make([]byte, data))
}

func TestBadFilesAreNamed(t *testing.T) {
	for want, content := range map[string][]byte{
		"not a .npy":         []byte("1,2\n"),
		"version is 9":       []byte(Magic + "\x09\x00\x00\x00"),
		"claims 4294967295":  []byte(Magic + "\x02\x00\xff\xff\xff\xff"),
		"header is cut":      file("'<f4'", "(1,)", 0)[:20],
		`dtype "O"`:          file("'|O'", "(1,)", 8),
		"named fields":       file("[('a', '<i4')]", "(1,)", 4),
		"damaged":            file("'<f4'", "(-1,)", 0),
		"too large":          file("'<f4'", "(4294967296, 4294967296)", 0),
		"and there are 8":    file("'<f4'", "(1000000000000,)", 8),
		"4 bytes follow the": file("'<f4'", "()", 8),
	} {
		path := filepath.Join(t.TempDir(), "a.npy")
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Map(path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "a.npy") {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(file("'>i2'", "(2, 3)", 12))
	f.Add(file("'<U3'", "()", 12))
	f.Fuzz(func(t *testing.T, content []byte) {
		if a, err := Read(bytes.NewReader(content)); err == nil {
			if values, err := As[float64](a); err == nil && len(values) != a.Len() {
				t.Errorf("%d values in shape %v", len(values), a.Shape)
			}
		}
	})
}
