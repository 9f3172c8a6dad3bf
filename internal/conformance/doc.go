// Package conformance has only tests. For each primitive of internal/op it states the
// result as a plain, slow loop, and holds both back ends to it.
package conformance
