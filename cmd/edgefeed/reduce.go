package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/edgefeed/edgefeed/internal/infile"
	"github.com/edgefeed/edgefeed/internal/npy"
	"github.com/edgefeed/edgefeed/loader/reduce"
)

type reduceFlags struct {
	compute           computeFlags
	spec              reduce.Spec
	axes, destination string
	bfloat16          bool
}

func reduceCommand() *cobra.Command {
	var f reduceFlags
	cmd := &cobra.Command{
		Use:   "reduce IN.npy --op OP -o OUT.npy",
		Short: "Take sums, means or extremes along the axes of an array",
		Long: `Take sums, means or extremes along the axes of a NumPy array.

Floats are combined as float64 and integers as int64, and the result has the same
bits for any number of workers. NumPy has no bfloat16, so that is stored as uint16.`,
		Example: "  edgefeed reduce images.npy --op mean --axes=0,-1 -o means.npy\n" +
			"  edgefeed reduce weights.npy --op max --transform abs -o largest.npy",
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.TextVar(&f.spec.Op, "op", reduce.Sum, "the `OP`: sum, mean, min, max, prod, sum_squares, any or all")
	flags.StringVar(&f.axes, "axes", "all", "the `AXES` to reduce, such as 0,-1, or nothing for none")
	flags.BoolVar(&f.spec.KeepDims, "keep-dims", false, "leave the reduced axes in the result, with size 1")
	flags.TextVar(&f.spec.Transform, "transform", reduce.Unchanged, "the `NAME` of what to apply to each element first: abs, square or nonzero")
	flags.TextVar(&f.spec.Initial, "initial", reduce.Scalar{}, "a value `V` to combine with each result")
	flags.TextVar(&f.spec.Out, "type", reduce.Type(0), "the result's `TYPE`: float16, bfloat16, float32, float64, int32, int64 or bool")
	flags.BoolVar(&f.bfloat16, "bfloat16", false, "the input's uint16 are the bits of bfloat16")
	flags.StringVarP(&f.destination, "output", "o", "", "the file `OUT.npy` to write")
	f.compute.register(cmd)
	return cmd
}

// dtypes has how a .npy file stores each type.
var dtypes = []npy.DType{
	reduce.Float16: "f2", reduce.BFloat16: "u2", reduce.Float32: "f4", reduce.Float64: "f8", reduce.Int32: "i4", reduce.Int64: "i8", reduce.Bool: "b1",
}

func (f *reduceFlags) run(cmd *cobra.Command, path string) error {
	if f.destination == "" {
		return usagef("-o is required")
	}
	if err := cmp.Or(f.parseAxes(), spareInputs("-o", f.destination, path)); err != nil {
		return err
	}
	dev, release, err := f.compute.open()
	if err != nil {
		return err
	}
	defer release()
	reducer, err := reduce.New(reduce.Options{Device: dev, Workers: f.compute.workers})
	if err != nil {
		return err
	}
	defer reducer.Close()
	array, err := openArray(path, cmd.InOrStdin())
	if err != nil {
		return err
	}
	defer func() { _ = array.Close() }() // it was only read
	result, err := f.reduce(reducer, array)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return writeOutput(f.destination, func(w *os.File) error {
		for _, part := range [][]byte{result.Encode(), result.Data} {
			if _, err := w.Write(part); err != nil {
				return err
			}
		}
		return cmd.Context().Err()
	})
}

func (f *reduceFlags) parseAxes() error {
	if f.axes == "all" || f.axes == "" {
		return nil
	}
	for word := range strings.SplitSeq(f.axes, ",") {
		axis, err := strconv.Atoi(strings.TrimSpace(word))
		if err != nil {
			return usagef("--axes is %q, and must be whole numbers such as 0,-1", f.axes)
		}
		f.spec.Axes = append(f.spec.Axes, axis)
	}
	return nil
}

// openArray maps a plain file, and reads any other.
func openArray(path string, stdin io.Reader) (*npy.Array, error) {
	file, err := infile.Open(path, stdin)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if file.Members != nil {
		return nil, fmt.Errorf("%s has %d arrays; unpack it and name one", file.Name, len(file.Members))
	}
	if file.IsPlain() && path != infile.Stdin {
		return npy.Map(path)
	}
	array, err := npy.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	return array, nil
}

func (f *reduceFlags) reduce(reducer *reduce.Reducer, array *npy.Array) (*npy.Array, error) {
	src, transposed, err := f.tensorOf(array)
	if err != nil {
		return nil, err
	}
	spec := f.spec
	for axis := 0; f.axes == "all" && axis < len(array.Shape); axis++ {
		spec.Axes = append(spec.Axes, axis)
	}
	// The plan is made first so that its errors have the user's own axes.
	elem, shape, err := spec.Result(src.Type, array.Shape)
	if err != nil {
		return nil, err
	}
	if spec.Out == 0 && elem == reduce.Int32 && array.DType.Size() < 4 {
		// Narrow integers count as int64, though they are held in less.
		spec.Out, elem = reduce.Int64, reduce.Int64
	}
	if transposed {
		slices.Reverse(src.Shape)
		for i, axis := range spec.Axes {
			spec.Axes[i] = -1 - axis
		}
	}
	var dst reduce.Tensor
	err = reducer.Reduce(&dst, src, spec)
	return &npy.Array{Header: npy.Header{DType: dtypes[elem], Shape: shape, Fortran: transposed && len(shape) > 1}, Data: dst.Data}, err
}

// tensorOf widens narrow integers. transposed says that the data is in Fortran's order.
func (f *reduceFlags) tensorOf(array *npy.Array) (src reduce.Tensor, transposed bool, err error) {
	src.Shape = slices.Clone(array.Shape)
	elem, whole := slices.Index(dtypes, array.DType), strings.ContainsRune("iu", rune(array.DType.Kind()))
	switch {
	case f.bfloat16 && elem != int(reduce.BFloat16):
		return src, false, fmt.Errorf("--bfloat16 needs an array of uint16, and this one has the dtype %s", array.DType)
	case f.bfloat16 || elem > 0 && elem != int(reduce.BFloat16):
		src.Type, src.Data = reduce.Type(elem), array.Data
		return src, array.Fortran, nil
	case whole && array.DType.Size() < 4:
		values, err := npy.As[int32](array)
		src.Type, src.Data = reduce.Int32, reduce.Of(values).Data
		return src, false, err
	case whole && array.DType.Size() < 8:
		values, err := npy.As[int64](array)
		src.Type, src.Data = reduce.Int64, reduce.Of(values).Data
		return src, false, err
	}
	return src, false, fmt.Errorf("the dtype %s cannot be reduced: save the array as floats, Booleans or integers that fit int64", array.DType)
}
