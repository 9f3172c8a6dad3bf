// Package op is the contract between recipes, which say what to compute, and
// back ends, which know how.
//
// A recipe is straight-line code that allocates buffers and issues primitives on
// a Recorder. Nothing runs and no memory is taken until the recording is built
// into a Program, which then runs once for each Step. Counts and faults live in
// the program's header rather than in Go variables, so a recipe never has to
// wait for the device.
package op

// Device is a back end: the CPU or one GPU.
type Device interface {
	// Name describes the hardware for a person.
	Name() string
	// OnHost reports whether buffers are ordinary host memory, in which case
	// Place shares its data instead of copying it.
	OnHost() bool
	// Available returns the bytes of memory that can be allocated.
	Available() (int64, error)
	// Depth returns how many programs in flight keep the device busy.
	Depth() int
	// Place makes data readable by primitives as the region.
	Place(region *Region, data []byte) error
	// Release frees a region that was placed.
	Release(region *Region)
	// Record starts a program that will share the device with depth-1 others.
	Record(depth int) Recorder
	// Launcher returns a way to run recordings that are used only once.
	Launcher() (Launcher, error)
}

// Recorder collects one program's buffers and primitives.
type Recorder interface {
	Primitives
	// Layout returns the buffers allocated so far, back-end scratch included.
	Layout() *Layout
	// Publish returns a list with the same content that the host can read
	// between Wait and the next Start.
	Publish(list RawList) RawList
	// Build allocates the memory and returns the program. The recorder must not
	// be used afterwards.
	Build() (Program, error)
}

// Program is a built recording. Its methods are for one goroutine at a time.
type Program interface {
	// Start begins a run and returns at once. The header is cleared first; other
	// buffers keep whatever they held.
	Start(step Step) error
	// Wait blocks until the run is over. The host can then read the header and
	// the published lists.
	Wait() error
	// Event returns the CUevent that marks the end of the run, or 0 on the CPU.
	Event() uintptr
	// After holds the next run, and Close, back until the work now queued on the
	// caller's CUstream is done. It does nothing on the CPU.
	After(stream uintptr) error
	// Close frees the memory. No run may be between Start and Wait.
	Close()
}

// Step is all that differs between two runs of a program. kernels/args.h
// mirrors it.
type Step struct {
	// Number addresses the run's draws. It is negative for a padding step, which
	// draws nothing.
	Number int64
	// Epoch addresses the order of the items.
	Epoch int64
	// First and Count select positions [First, First+Count) of that order.
	First, Count int64
}

// Padding reports whether the step only keeps a rank in line with the others.
func (s Step) Padding() bool { return s.Number < 0 }
