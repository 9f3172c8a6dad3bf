package op

// ListPrimitives move values of 1, 4 or 8 bytes without looking at them.
type ListPrimitives interface {
	Take(Take)
	Join(Join)
}

// Take sets Out[i] to Values[At[i]]. At has int32 or int64 values, and its count is Out's too.
type Take struct {
	Values, At, Out RawList
}

// Taken returns the values at some places. Absent values give the absent list.
func Taken[T any, I int32 | int64](r Recorder, values Buf[T], at List[I]) List[T] {
	if !values.Present() {
		return List[T]{}
	}
	out := Beside(Alloc[T](r, at.Len()), at)
	r.Take(Take{Raw(Full(values)), Raw(at), Raw(out)})
	return out
}

// Join lays Parts end to end in Out, which must have room for what they use. If Out has no
// count, the rest of it gets the low bytes of Filler.
type Join struct {
	Parts  []RawList
	Out    RawList
	Filler int64
	// Mask, if present, is as long as Out, and gets 1 where a value is from a part and 0 where
	// it is filler.
	Mask Buf[uint8]
}

// Joined returns some lists, which together use no more than most values, as one. Absent lists
// give the absent list, and none an empty one.
func Joined[T any](r Recorder, most int, parts []List[T]) List[T] {
	if len(parts) == 0 {
		return AllocList[T](r, 0)
	}
	if len(parts) == 1 || !parts[0].Present() {
		return parts[0]
	}
	var join Join
	room := 0
	for _, part := range parts {
		join.Parts, room = append(join.Parts, Raw(part)), room+part.Len()
	}
	out := AllocList[T](r, min(room, most))
	join.Out = Raw(out)
	r.Join(join)
	return out
}

// Padded returns a list filled up to n values, and sets the mask if that is present. The absent
// list stays absent.
func Padded[T any](r Recorder, list List[T], n int, filler int64, mask Buf[uint8]) List[T] {
	if !list.Present() {
		return list
	}
	out := Full(Alloc[T](r, n))
	r.Join(Join{[]RawList{Raw(list)}, Raw(out), filler, mask})
	return out
}
