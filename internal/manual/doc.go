// Package manual tests the README and the pages as a whole: their links, and their Go snippets in a
// module outside the clone. Pages with transcripts of commands are run by the tests of cmd/edgefeed.
package manual
