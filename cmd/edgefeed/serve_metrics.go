package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/edgefeed/edgefeed/loader/feed"
)

// metricsAddress completes --metrics. Each rank of a machine gets a port of its own.
func metricsAddress(flag string, localRank int) (string, error) {
	if flag == "" {
		return "", nil
	}
	address := flag
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, portText, splitErr := net.SplitHostPort(address)
	port, err := strconv.Atoi(portText)
	if splitErr != nil || err != nil || port < 0 || port > math.MaxUint16-localRank {
		return "", usagef("--metrics is %q, and must be :PORT or HOST:PORT", flag)
	}
	if port > 0 {
		port += localRank
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), strconv.Itoa(port)), nil
}

func serveMetrics(address string, stats func() feed.Stats, rank int, logger *slog.Logger) (stop func(), err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--metrics: %w", err)
	}
	registry := prometheus.NewRegistry()
	prometheus.WrapRegistererWith(prometheus.Labels{"rank": strconv.Itoa(rank)}, registry).MustRegister(
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { collect(out, stats()) }),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		status, text := health(stats())
		w.WriteHeader(status)
		fmt.Fprintln(w, text)
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelWarn)}
	go func() { _ = server.Serve(listener) }() // it retries by itself, and ends only with Close
	logger.Info("listening", "address", listener.Addr().String())
	return func() { _ = server.Close() }, nil
}

// health is bad only where a restart might help. Loading may take long, and a full disk
// clears as the reader goes on.
func health(s feed.Stats) (status int, text string) {
	switch silence := time.Since(s.Heartbeat); {
	case silence > feed.DefaultTimeout:
		return http.StatusServiceUnavailable, fmt.Sprint("no heartbeat for ", silence.Round(time.Second))
	case !s.Serving:
		return http.StatusOK, "loading"
	case s.DiskFull:
		return http.StatusOK, "disk full"
	}
	return http.StatusOK, "serving"
}

func collect(out chan<- prometheus.Metric, s feed.Stats) {
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	emit := func(name string, kind prometheus.ValueType, value float64, help string, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("edgefeed_"+name, help, nil, labels), kind, value)
	}
	diskFull := 0.0
	if s.DiskFull {
		diskFull = 1
	}
	emit("batches_total", counter, float64(s.Batches), "Batches written.", nil)
	emit("files_total", counter, float64(s.Files), "Files written.", nil)
	emit("written_bytes_total", counter, float64(s.Bytes), "Bytes written.", nil)
	emit("rewinds_total", counter, float64(s.Rewinds), "Times that a reader asked for a position out of turn.", nil)
	emit("trainer_wait_seconds_total", counter, s.ReaderWaited.Seconds(), "Time that readers have waited for files.", nil)
	emit("lead_batches", gauge, float64(s.LeadBatches), "Batches written and not yet acknowledged.", nil)
	emit("lead_files", gauge, float64(s.LeadFiles), "Files written and not yet acknowledged.", nil)
	emit("lead_bytes", gauge, float64(s.LeadBytes), "Bytes written and not yet acknowledged.", nil)
	emit("reader_position", gauge, float64(s.Position), "The step that the reader has acknowledged up to.", nil)
	emit("disk_full", gauge, diskFull, "1 while the daemon waits for the reader to free disk.", nil)
	for table, bad := range s.BadIndices {
		emit("bad_indices_total", counter, float64(bad), "Indices that were outside their table.", prometheus.Labels{"table": strings.ToValidUTF8(table, "\ufffd")})
	}
}
