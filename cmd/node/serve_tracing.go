package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// serveTracing exports spans by OTLP over HTTP, if OpenTelemetry's own variables
// name an endpoint. Otherwise the provider is nil.
func serveTracing(ctx context.Context, log *slog.Logger) (provider trace.TracerProvider, flush func(), err error) {
	if os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT") == "" && os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "" {
		return nil, func() {}, nil
	}
	report := func(err error) { log.Warn("spans were not exported", "error", err) }
	otel.SetErrorHandler(otel.ErrorHandlerFunc(report))
	service, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "quire")), resource.WithFromEnv())
	if err != nil {
		return nil, nil, fmt.Errorf("tracing: %w", err)
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("tracing: %w", err)
	}
	sdk := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	return sdk, func() {
		ctx, cancel := context.WithTimeout(context.Background(), serveGrace)
		defer cancel()
		if err := sdk.Shutdown(ctx); err != nil {
			report(err)
		}
	}, nil
}
