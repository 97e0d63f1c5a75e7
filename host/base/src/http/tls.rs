//! TLS whose roots are loaded at the first handshake: that takes milliseconds, and plain HTTP needs none.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use brant_sdk::Context;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use rustls_native_certs::load_certs_from_paths;
use rustls_platform_verifier::Verifier;

const SYSTEM_FOLDER: &str = "/etc/ssl/certs";
/// Where the systems that keep their roots in one file have it.
const SYSTEM_FILES: [&str; 4] = [
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// Which authorities a client trusts.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Roots {
    /// The system's, as `SSL_CERT_FILE` and `SSL_CERT_DIR` change them.
    #[default]
    OfUser,
    /// The system's own, whatever any variable says. A host may have a PEM file of more; its first entry counts.
    Fixed(Vec<(String, Option<PathBuf>)>),
}

impl Roots {
    /// Where the file of a private authority is named.
    pub(super) fn setting(&self) -> &'static str {
        match self {
            Self::OfUser => "SSL_CERT_FILE",
            Self::Fixed(_) => "the policy's `ca_file`",
        }
    }
}

pub(super) fn config(roots: &Roots) -> brant_sdk::Result<ClientConfig> {
    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let verifier = Arc::new(LazyVerifier::new(provider.clone(), roots));
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions().context("TLS")?;
    let mut config = builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(config)
}

fn roots_in(file: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    let found = load_certs_from_paths(Some(file), None);
    if found.certs.is_empty() {
        let cause = found.errors.first().map(|error| format!(" ({error})")).unwrap_or_default();
        return Err(Error::General(format!("no PEM certificate in {}{cause}", file.display())));
    }
    Ok(found.certs)
}

/// The roots in `SSL_CERT_FILE`, which count besides the system's.
fn extra_roots() -> Result<Vec<CertificateDer<'static>>, Error> {
    let Some(file) = std::env::var_os("SSL_CERT_FILE").filter(|file| !file.is_empty()).map(PathBuf::from) else {
        return Ok(Vec::new());
    };
    // On Linux the variable hides the system's roots from the verifier. OpenSSL keeps their folder, and so do we.
    let folder = std::env::var_os("SSL_CERT_DIR").is_none().then_some(Path::new(SYSTEM_FOLDER));
    let all = roots_in(&file)?.into_iter().chain(load_certs_from_paths(None, folder).certs);
    Ok(all.filter(|root| RootCertStore::empty().add(root.clone()).is_ok()).collect())
}

type Loaded = Result<Arc<dyn ServerCertVerifier>, Error>;

/// Trusts the system's own roots and those in `file`.
fn fixed_verifier(file: Option<&Path>, provider: Arc<CryptoProvider>) -> Loaded {
    let extra = file.map(roots_in).transpose()?.unwrap_or_default();
    // Only there does the platform's verifier read no variable.
    if cfg!(any(windows, target_vendor = "apple")) {
        return Ok(Arc::new(Verifier::new_with_extra_roots(extra, provider)?));
    }
    let system_file = SYSTEM_FILES.into_iter().map(Path::new).find(|file| file.exists());
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(load_certs_from_paths(system_file, Some(Path::new(SYSTEM_FOLDER))).certs);
    store.add_parsable_certificates(extra);
    let verifier = WebPkiServerVerifier::builder_with_provider(store.into(), provider).build();
    Ok(verifier.map_err(|_| Error::General("the system has no root certificate".into()))?)
}

#[derive(Debug)]
struct LazyVerifier {
    provider: Arc<CryptoProvider>,
    is_fixed: bool,
    hosts: Vec<Host>,
    for_other_hosts: OnceLock<Loaded>,
}

#[derive(Debug)]
struct Host {
    name: ServerName<'static>,
    file: Option<PathBuf>,
    verifier: OnceLock<Loaded>,
}

impl LazyVerifier {
    fn new(provider: Arc<CryptoProvider>, roots: &Roots) -> Self {
        let host = |(name, file): &(String, Option<PathBuf>)| {
            let name = ServerName::try_from(name.trim_matches(['[', ']']).to_owned()).ok()?;
            Some(Host { name, file: file.clone(), verifier: OnceLock::new() })
        };
        let hosts = match roots {
            Roots::OfUser => Vec::new(),
            Roots::Fixed(hosts) => hosts.iter().filter_map(host).collect(),
        };
        Self { provider, is_fixed: *roots != Roots::OfUser, hosts, for_other_hosts: OnceLock::new() }
    }

    fn verifier_for(&self, name: &ServerName<'_>) -> Loaded {
        let provider = self.provider.clone();
        let loaded = match self.hosts.iter().find(|host| host.name == *name) {
            Some(host) => host.verifier.get_or_init(|| fixed_verifier(host.file.as_deref(), provider)),
            None if self.is_fixed => self.for_other_hosts.get_or_init(|| fixed_verifier(None, provider)),
            None => self
                .for_other_hosts
                .get_or_init(|| Ok(Arc::new(Verifier::new_with_extra_roots(extra_roots()?, provider)?))),
        };
        loaded.clone()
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
        self.verifier_for(name)?.verify_server_cert(certificate, intermediates, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
