//go:build cuda

package gpu

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"gorgonia.org/cu"

	"github.com/edgefeed/edgefeed/internal/op"
	"github.com/edgefeed/edgefeed/kernels"
)

// Device is one GPU, used through its primary context, so that its pointers, streams
// and events work with other CUDA libraries in the process. Any number of loaders and
// samplers may share it.
type Device struct {
	id              cu.Device
	info            Info
	multiprocessors int
	context         cu.CUContext
	modules         []module
	// functions holds the kernels that have been looked up, by name.
	functions sync.Map
	// copies carries uploads and downloads, clear of the caller's default stream.
	copies cu.Stream

	mu sync.Mutex
	// users counts placed regions and built programs, which outlive Close.
	users  int
	closed bool
}

type module struct {
	kernels.Family
	cu.Module
}

var errClosed = errors.New("the GPU was used after Close")

// List describes the GPUs that the process can see, by ordinal.
func List() ([]Info, error) {
	count, err := cu.NumDevices()
	if err != nil {
		return nil, failed("counting GPUs", err)
	}
	infos := make([]Info, count)
	for ordinal := range infos {
		id, info := cu.Device(ordinal), &infos[ordinal]
		var errs [4]error
		info.Name, errs[0] = id.Name()
		info.Memory, errs[1] = id.TotalMem()
		info.Major, errs[2] = id.Attribute(cu.ComputeCapabilityMajor)
		info.Minor, errs[3] = id.Attribute(cu.ComputeCapabilityMinor)
		if err := errors.Join(errs[:]...); err != nil {
			return nil, failed("describing a GPU", err)
		}
	}
	return infos, nil
}

// Open returns the GPU with the given ordinal. It loads the kernels, so a driver that
// cannot run them fails here.
func Open(ordinal int) (*Device, error) {
	infos, err := List()
	if err != nil {
		return nil, err
	}
	if ordinal < 0 || ordinal >= len(infos) {
		return nil, fmt.Errorf("there is no GPU %d: this process sees %d, numbered from 0", ordinal, len(infos))
	}
	d := &Device{id: cu.Device(ordinal), info: infos[ordinal]}
	if !d.info.Supported() {
		return nil, fmt.Errorf("%s has compute capability %d.%d, and edgefeed needs 8.0 or later", d.info.Name, d.info.Major, d.info.Minor)
	}
	if d.multiprocessors, err = d.id.Attribute(cu.MultiprocessorCount); err != nil {
		return nil, failed("describing a GPU", err)
	}
	if d.context, err = d.id.RetainPrimaryCtx(); err != nil {
		return nil, failed("opening the GPU's context", err)
	}
	if err := d.do(d.load); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Device) load() error {
	families, err := kernels.Families()
	if err != nil {
		return err
	}
	for _, family := range families {
		loaded, err := cu.LoadData(string(family.Image))
		if err != nil {
			return failed("loading the kernels, which need a driver for CUDA 12 or later", err)
		}
		d.modules = append(d.modules, module{family, loaded})
	}
	d.copies, err = cu.MakeStream(cu.NonBlocking)
	return failed("creating a stream", err)
}

// do runs driver calls with the device's context current, and then puts back whichever
// context the thread had.
func (d *Device) do(calls func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cu.PushCurrentCtx(d.context); err != nil {
		return failed("entering the GPU's context", err)
	}
	defer func() { _, _ = cu.PopCurrentCtx() }()
	return calls()
}

// acquire runs calls that allocate. If they succeed, the device stays alive until a
// matching release.
func (d *Device) acquire(calls func() error) error {
	d.mu.Lock()
	if d.closed {
		d.mu.Unlock()
		return errClosed
	}
	d.users++
	d.mu.Unlock()
	err := d.do(calls)
	if err != nil {
		d.release(func() {})
	}
	return err
}

// release runs calls that free. Those can only fail in a broken context, which the
// calls that matter report.
func (d *Device) release(calls func()) {
	_ = d.do(func() error { calls(); return nil })
	d.mu.Lock()
	defer d.mu.Unlock()
	d.users--
	d.shutDownIfDone()
}

// use runs calls that leave nothing allocated.
func (d *Device) use(calls func() error) error {
	err := d.acquire(calls)
	if err == nil {
		d.release(func() {})
	}
	return err
}

// Close gives the GPU up, once the loaders and samplers on it are closed too.
func (d *Device) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.closed {
		d.closed = true
		d.shutDownIfDone()
	}
}

func (d *Device) shutDownIfDone() {
	if !d.closed || d.users > 0 {
		return
	}
	_ = d.do(func() error {
		for _, module := range d.modules {
			_ = module.Unload()
		}
		if d.copies == (cu.Stream{}) {
			return nil
		}
		return d.copies.Destroy()
	})
	_ = d.id.ReleasePrimaryCtx()
}

// Name returns the GPU's model.
func (d *Device) Name() string { return d.info.Name }

// OnHost is for edgefeed's own use.
func (d *Device) OnHost() bool { return false }

// Available returns the bytes of the GPU's memory that are free.
func (d *Device) Available() (free int64, err error) {
	err = d.use(func() error {
		free, _, err = cu.MemInfo()
		return failed("measuring free memory", err)
	})
	return free, err
}

// Depth is for edgefeed's own use. Small batches are bound by latency, and the driver
// runs eight streams side by side unless told otherwise.
func (d *Device) Depth() int { return 8 }

// Place is for edgefeed's own use.
func (d *Device) Place(region *op.Region, data []byte) error {
	return d.acquire(func() error {
		if region.Pinned {
			err := allocatePinned(region)
			copy(region.Host, data)
			return err
		}
		if err := allocate(region); err != nil {
			return err
		}
		err := d.upload(region.Addr, data)
		if err != nil {
			free(region)
		}
		return err
	})
}

// Release is for edgefeed's own use.
func (d *Device) Release(region *op.Region) {
	d.release(func() {
		if region.Pinned {
			freePinned(region)
		} else {
			free(region)
		}
	})
}

// unit is the size of the widest load or store.
const unit = 16

func units(bytes int) int { return (bytes + unit - 1) / unit }

// liveAllocations counts those of device and of pinned memory, so that tests can see a leak.
var liveAllocations atomic.Int64

// allocate gives even an empty region an address, since a null one means absent.
func allocate(region *op.Region) error {
	memory, err := cu.MemAlloc(int64(max(region.Size, 1)))
	if region.Addr = uint64(memory); err == nil {
		liveAllocations.Add(1)
	}
	return failed(fmt.Sprintf("allocating %d bytes", region.Size), err)
}

func free(region *op.Region) {
	if region.Addr != 0 {
		_ = cu.MemFree(cu.DevicePtr(region.Addr))
		region.Addr = 0
		liveAllocations.Add(-1)
	}
}

// allocatePinned places a region in host memory that kernels can use too.
func allocatePinned(region *op.Region) error {
	pinned, err := allocPinned(max(region.Size, 1))
	if err == nil {
		region.Host, region.Addr = pinned, uint64(uintptr(unsafe.Pointer(&pinned[0])))
		liveAllocations.Add(1)
	}
	return err
}

func freePinned(region *op.Region) {
	if region.Addr != 0 {
		_ = cu.MemFreeHost(unsafe.Pointer(&region.Host[0]))
		region.Host, region.Addr = nil, 0
		liveAllocations.Add(-1)
	}
}

func (d *Device) upload(to uint64, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	return d.finishCopy(cu.MemcpyHtoDAsync(cu.DevicePtr(to), unsafe.Pointer(&data[0]), int64(len(data)), d.copies), data)
}

func (d *Device) download(data []byte, from uint64) error {
	if len(data) == 0 {
		return nil
	}
	return d.finishCopy(cu.MemcpyDtoHAsync(unsafe.Pointer(&data[0]), cu.DevicePtr(from), int64(len(data)), d.copies), data)
}

func (d *Device) finishCopy(err error, hostMemory []byte) error {
	if err == nil {
		err = d.copies.Synchronize()
	}
	runtime.KeepAlive(hostMemory)
	return failed("copying between host and GPU", err)
}

// kernel returns the kernel whose argument is the named struct.
func (d *Device) kernel(args string) (cu.Function, error) {
	if function, ok := d.functions.Load(args); ok {
		return function.(cu.Function), nil
	}
	for _, module := range d.modules {
		if module.Takes(args) {
			function, err := module.Function("run" + args)
			if err == nil {
				d.functions.Store(args, function)
			}
			return function, failed("loading the kernel for "+args, err)
		}
	}
	return cu.Function{}, fmt.Errorf("no fatbin has a kernel for %s: run `make kernels`", args)
}
