//! TLS whose roots are loaded at the first handshake: that takes milliseconds, and plain HTTP needs none.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use brant_sdk::Context;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use rustls_platform_verifier::Verifier;

pub(super) fn config() -> brant_sdk::Result<ClientConfig> {
    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let verifier = Arc::new(LazyVerifier { provider: provider.clone(), loaded: OnceLock::new() });
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().context("TLS")?;
    let mut config = builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(config)
}

/// The roots in `SSL_CERT_FILE`, which count besides the system's.
fn extra_roots() -> Result<Vec<CertificateDer<'static>>, Error> {
    let Some(file) = std::env::var_os("SSL_CERT_FILE").filter(|file| !file.is_empty()).map(PathBuf::from) else {
        return Ok(Vec::new());
    };
    let own = rustls_native_certs::load_certs_from_paths(Some(&file), None);
    if own.certs.is_empty() {
        let cause = own.errors.first().map(|error| format!(" ({error})")).unwrap_or_default();
        return Err(Error::General(format!("no PEM certificate in {}{cause}", file.display())));
    }
    // On Linux the variable hides the system's roots from the verifier. OpenSSL keeps their folder, and so do we.
    let folder = std::env::var_os("SSL_CERT_DIR").is_none().then_some(Path::new("/etc/ssl/certs"));
    let all = own.certs.into_iter().chain(rustls_native_certs::load_certs_from_paths(None, folder).certs);
    Ok(all.filter(|root| RootCertStore::empty().add(root.clone()).is_ok()).collect())
}

#[derive(Debug)]
struct LazyVerifier {
    provider: Arc<CryptoProvider>,
    loaded: OnceLock<Result<Verifier, Error>>,
}

impl LazyVerifier {
    fn verifier(&self) -> Result<&Verifier, Error> {
        let load = || Verifier::new_with_extra_roots(extra_roots()?, self.provider.clone());
        self.loaded.get_or_init(load).as_ref().map_err(Clone::clone)
    }
}

impl ServerCertVerifier for LazyVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.verifier()?.verify_server_cert(certificate, intermediates, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.verifier()?.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.verifier()?.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
