package cpu

import "github.com/edgefeed/edgefeed/internal/op"

// launcher runs each recording on the caller's goroutine, with all of the workers.
type launcher struct {
	device *Device
	arena  op.Region
}

// Launcher implements op.Device.
func (d *Device) Launcher() (op.Launcher, error) { return &launcher{device: d}, nil }

type call struct{ *program }

func (call) Share(data []byte, _ op.Access) *op.Region {
	return &op.Region{Size: len(data), Host: data}
}

func (l *launcher) Launch(_ uintptr, record func(op.Call)) error {
	p := &program{device: l.device, threads: l.device.workers}
	record(call{p})
	regions := append([]*op.Region{&p.layout.Header}, p.layout.Work...)
	if size := op.Pack(regions, nil); size > l.arena.Size {
		// Growing by a share keeps slowly rising sizes from allocating on every call.
		l.arena.Size = max(size, l.arena.Size+l.arena.Size/4)
		allocate(&l.arena)
	}
	op.Pack(regions, func(region *op.Region, offset int) { region.Host = l.arena.Host[offset:][:region.Size:region.Size] })
	clear(p.layout.Header.Host)
	for _, task := range p.tasks {
		task()
	}
	return nil
}

func (l *launcher) Wait() error { return nil }
func (l *launcher) Close()      { l.arena = op.Region{} }
