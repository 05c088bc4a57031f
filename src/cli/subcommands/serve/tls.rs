//! The server's TLS certificate and key.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use rustls::ServerConfig;

use crate::credentials;

#[derive(Clone, Debug, clap::Args)]
pub struct TlsOptions {
    /// Require TLS on the RESP and SBE ports, with the certificate chain in this PEM file
    #[arg(long, env = "ZEDLINE_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The PEM file with that certificate's private key
    #[arg(long, env = "ZEDLINE_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

pub fn server_config(options: &TlsOptions) -> Result<Option<Arc<ServerConfig>>> {
    let (Some(chain_file), Some(key_file)) = (&options.tls_cert, &options.tls_key) else { return Ok(None) };
    let chain = credentials::certificates(chain_file)?;
    let key = credentials::private_key(key_file)?;
    let builder = ServerConfig::builder_with_provider(credentials::crypto_provider());
    let config =
        builder.with_safe_default_protocol_versions()?.with_no_client_auth().with_single_cert(chain, key);
    let needs =
        "--tls-cert must start with the certificate of --tls-key, and that must have a subjectAltName";
    Ok(Some(Arc::new(config.context(needs)?)))
}
