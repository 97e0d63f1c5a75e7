//! The settings that a lock covers besides the one that it names.

/// Each can send traces elsewhere or stop them, if only by holding a value that cannot be read.
const TRACE_SETTINGS: [&str; 12] = [
    "OTEL_EXPORTER_OTLP_ENDPOINT",
    "OTEL_EXPORTER_OTLP_HEADERS",
    "OTEL_EXPORTER_OTLP_PROTOCOL",
    "OTEL_EXPORTER_OTLP_TIMEOUT",
    "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
    "OTEL_EXPORTER_OTLP_TRACES_HEADERS",
    "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL",
    "OTEL_EXPORTER_OTLP_TRACES_TIMEOUT",
    "OTEL_RESOURCE_ATTRIBUTES",
    "OTEL_SDK_DISABLED",
    "OTEL_SERVICE_NAME",
    "OTEL_TRACES_EXPORTER",
];

/// Both names are canonical.
pub fn also_locks(locked: &str, key: &str) -> bool {
    let is_collector = locked.ends_with("_ENDPOINT") && TRACE_SETTINGS.contains(&locked);
    is_collector && TRACE_SETTINGS.contains(&key)
}
