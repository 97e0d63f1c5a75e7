//! The server's certificate.

use std::path::Path;
use std::sync::Arc;

use brant_sdk::{Context, Error, Result};
use sha2::{Digest, Sha256};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// The acceptor for two PEM files, and the certificate's SHA-256 fingerprint.
pub fn load(certificates: &Path, key: &Path) -> Result<(TlsAcceptor, String)> {
    let chain: Vec<_> =
        CertificateDer::pem_file_iter(certificates).and_then(Iterator::collect).context(certificates.display())?;
    let none = || Error::invalid(format_args!("{} holds no PEM certificate", certificates.display()));
    let fingerprint: Vec<_> =
        Sha256::digest(chain.first().ok_or_else(none)?).iter().map(|it| format!("{it:02X}")).collect();
    let private = PrivateKeyDer::from_pem_file(key).context(format_args!("no PEM private key in {}", key.display()))?;
    let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, private))
        .context(format_args!("{} and {}", certificates.display(), key.display()))?;
    Ok((Arc::new(config).into(), fingerprint.join(":")))
}
