//! The certificate that a server shows.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;

use crate::credentials;

#[derive(Clone, Debug, clap::Args)]
pub struct TlsOptions {
    /// Speak only TLS on the RESP and SBE ports, with the certificate chain in this PEM file
    #[arg(long, env = "ZEDLINE_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The PEM file with that certificate's private key
    #[arg(long, env = "ZEDLINE_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

pub fn server_config(options: &TlsOptions) -> Result<Option<Arc<ServerConfig>>> {
    let (Some(chain_file), Some(key_file)) = (&options.tls_cert, &options.tls_key) else { return Ok(None) };
    let chain = credentials::certificates(chain_file)?;
    let key = PrivateKeyDer::from_pem_slice(&credentials::read(key_file)?).with_context(|| {
        format!("{} holds no private key in PEM without a passphrase", key_file.display())
    })?;
    let builder = ServerConfig::builder_with_provider(crate::credentials::crypto_provider());
    let config =
        builder.with_safe_default_protocol_versions()?.with_no_client_auth().with_single_cert(chain, key);
    let needs =
        "--tls-cert must start with the certificate of --tls-key, and that must have a subjectAltName";
    Ok(Some(Arc::new(config.context(needs)?)))
}
