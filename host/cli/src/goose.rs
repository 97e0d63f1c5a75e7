//! What scripts and programs that were written for goose 1.52 expect of the command line.

use brant_config::goose::SERVER_SECRET_VARIABLE;
use brant_config::settings::{Settings, Source};
use brant_context::App;
use brant_sdk::Result;

/// What to say of a subcommand that goose has and this program lacks.
pub fn why_absent(app: &App, name: &str) -> Option<String> {
    let command = &app.brand.name;
    match name {
        "local-models" => Some(format!("`{command} run --provider local --model NAME` fetches a model on first use")),
        "gateway" | "validate-extensions" => Some(format!("goose's `{name}` has no counterpart here")),
        _ => None,
    }
}

/// The secret that a client of goose's has given to the server which it started.
pub fn server_secret(app: &App) -> Result<Option<String>> {
    if app.brand.reads_goose { app.secrets.get(SERVER_SECRET_VARIABLE) } else { Ok(None) }
}

/// Programs that were written for goose look for its label.
pub fn fingerprint_label(app: &App) -> &'static str {
    if app.brand.reads_goose { "GOOSED_CERT_FINGERPRINT" } else { "CERT_FINGERPRINT" }
}

/// What goose is set to use, until the user has a config of their own.
pub fn inherited_model(app: &App, settings: &Settings) -> Option<String> {
    let (_, Source::File(file)) = settings.lookup("PROVIDER")? else { return None };
    let provider = settings.provider()?;
    let goose = app.paths.goose.as_ref()?;
    let model = settings.model(&provider).map(|model| format!("{model} from ")).unwrap_or_default();
    (file.starts_with(&goose.config) && !app.paths.config_file().exists()).then(|| format!("{model}{provider}"))
}
