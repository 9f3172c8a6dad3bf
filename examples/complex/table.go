package main

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
)

// table is embeddings that are trained by Adagrad, with one accumulator for each row.
type table struct {
	blas32.General
	gradients blas32.General
	squares   []float32
}

func newTable(rows, width int, random *rand.Rand) *table {
	t := &table{zeros(rows, width), zeros(rows, width), make([]float32, rows)}
	for i := range t.Data {
		t.Data[i] = float32(1e-3 * random.NormFloat64())
	}
	return t
}

func (t *table) row(id int32) []float32      { return row(t.General, int(id)) }
func (t *table) gradient(id int32) []float32 { return row(t.gradients, int(id)) }

// update applies some rows' gradients and clears them.
func (t *table) update(ids []int32, rate float32) {
	for _, id := range ids {
		gradient := t.gradient(id)
		t.squares[id] += dot(gradient, gradient) / float32(t.Cols)
		addScaled(t.row(id), -rate/(sqrt(t.squares[id])+1e-10), gradient)
		clear(gradient)
	}
}

func zeros(rows, width int) blas32.General {
	return blas32.General{Rows: rows, Cols: width, Stride: width, Data: make([]float32, rows*width)}
}

// product returns a × b, after transposing either.
func product(ofA, ofB blas.Transpose, a, b blas32.General) blas32.General {
	rows, width := a.Rows, b.Cols
	if ofA == blas.Trans {
		rows = a.Cols
	}
	if ofB == blas.Trans {
		width = b.Rows
	}
	result := zeros(rows, width)
	blas32.Gemm(ofA, ofB, 1, a, b, 1, result)
	return result
}

func row(m blas32.General, i int) []float32 { return m.Data[i*m.Stride:][:m.Cols] }
func vector(x []float32) blas32.Vector      { return blas32.Vector{N: len(x), Inc: 1, Data: x} }
func dot(a, b []float32) float32            { return blas32.Dot(vector(a), vector(b)) }
func sqrt(x float32) float32                { return float32(math.Sqrt(float64(x))) }

func addScaled(sum []float32, scale float32, x []float32) { blas32.Axpy(scale, vector(x), vector(sum)) }
