package cpu

//go:generate go run -C sumasm . -out ../sums_amd64.s -stubs ../sums_amd64.go -pkg cpu

// These loops widen and add float32 values as fast as memory delivers them. They take rows
// in groups of four and columns in quads, and the assembly adds in the same order as the
// Go, so the bits do not depend on the processor.

// addRows adds each row's total to its entry of sums. There are len(sums) rows.
func addRows(sums []float64, src []float32, width, stride int) {
	groups, quads := len(sums)/4, width/4
	addRowGroups(sums, src, groups, stride, quads)
	if width%4 != 0 {
		for row := range 4 * groups {
			sums[row] += total(src[row*stride+4*quads : row*stride+width])
		}
	}
	// A row that is left over is added as a group of its four quarters.
	for row := 4 * groups; row < len(sums); row++ {
		var quarters [4]float64
		values, quarter := src[row*stride:][:width], width/16*4
		addRowGroups(quarters[:], values, 1, quarter, quarter/4)
		sums[row] += (quarters[0] + quarters[1]) + (quarters[2] + quarters[3]) + total(values[4*quarter:])
	}
}

func total(values []float32) (sum float64) {
	for _, value := range values {
		sum += float64(value)
	}
	return sum
}

func addRowGroups(sums []float64, src []float32, groups, stride, quads int) {
	if groups == 0 || quads == 0 {
		return
	}
	if useAVX {
		addRowsAVX(&sums[0], &src[0], groups, stride, quads, lookAhead(stride))
		return
	}
	for row := range 4 * groups {
		var a, b, c, d float64
		for values := src[row*stride:][:4*quads]; len(values) >= 4; values = values[4:] {
			a, b, c, d = a+float64(values[0]), b+float64(values[1]), c+float64(values[2]), d+float64(values[3])
		}
		sums[row] += (a + b) + (c + d)
	}
}

// addColumns adds each column's total to its entry of sums. There are len(sums) columns.
func addColumns(sums []float64, src []float32, rows, stride int) {
	// Narrow rows are taken several at a time, as one that fills the vectors.
	const narrow, together = 32, 16
	if width := len(sums); width < narrow && width == stride && rows >= 16*together {
		var wide [narrow * together]float64
		addColumns(wide[:width*together], src, rows/together, width*together)
		for i, sum := range wide[:width*together] {
			sums[i%width] += sum
		}
		src, rows = src[rows/together*together*width:], rows%together
	}
	groups, done := rows/4, 0
	if useAVX && groups > 0 && len(sums) >= 4 {
		addColumnsAVX(&sums[0], &src[0], groups, stride, len(sums)/4, lookAhead(stride))
		done = len(sums) &^ 3
	}
	for row := 0; row < 4*groups && done < len(sums); row += 4 {
		a, b, c, d := src[row*stride:], src[(row+1)*stride:], src[(row+2)*stride:], src[(row+3)*stride:]
		for i := done; i < len(sums); i++ {
			sums[i] += (float64(a[i]) + float64(b[i])) + (float64(c[i]) + float64(d[i]))
		}
	}
	for row := 4 * groups; row < rows; row++ {
		for i, value := range src[row*stride:][:len(sums)] {
			sums[i] += float64(value)
		}
	}
}

// lookAhead returns how many values ahead to fetch: along long rows, or else some groups on.
func lookAhead(stride int) int {
	const longRow, alongRow, acrossRows = 4096, 512, 2048
	if stride > longRow {
		return alongRow
	}
	return ceilDiv(acrossRows, 4*stride) * 4 * stride
}
