//! Passwords, certificates and keys, as they are kept in files.

use std::io;
use std::path::Path;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

/// A file's bytes, without the byte-order mark that some editors put first.
pub fn read(file: &Path) -> io::Result<Vec<u8>> {
    let bytes = std::fs::read(file)
        .map_err(|error| io::Error::new(error.kind(), format!("cannot read {}: {error}", file.display())))?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
}

/// The one or more certificates in a file.
pub fn certificates(file: &Path) -> io::Result<Vec<CertificateDer<'static>>> {
    let complaint = match CertificateDer::pem_slice_iter(&read(file)?).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => return Ok(certificates),
        Ok(_) => "holds no certificate in PEM, which starts with -----BEGIN CERTIFICATE-----".into(),
        Err(error) => format!("is not valid PEM: {error}"),
    };
    Err(io::Error::new(io::ErrorKind::InvalidInput, format!("{} {complaint}", file.display())))
}

/// The private key in a file.
#[cfg(feature = "server")]
pub fn private_key(file: &Path) -> anyhow::Result<rustls::pki_types::PrivateKeyDer<'static>> {
    use anyhow::Context;
    PemObject::from_pem_slice(&read(file)?)
        .with_context(|| format!("{} holds no private key in PEM without a passphrase", file.display()))
}

/// The cryptography behind every TLS connection.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds wherever Rust links")]
pub fn crypto_provider() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// The first line of a password file.
#[cfg(feature = "server")]
pub fn read_password(file: &Path) -> anyhow::Result<String> {
    use std::io::Write;

    use anyhow::{Context, ensure};
    let name = file.display();
    // UTF-16 without a byte-order mark is valid UTF-8, with a NUL after each ASCII character.
    let text = String::from_utf8(read(file)?).ok().filter(|text| !text.contains('\0'));
    let text =
        text.with_context(|| format!("the password file {name} is not plain text: save it as UTF-8"))?;
    let password = text.split(['\r', '\n']).next().unwrap_or_default();
    ensure!(!password.is_empty(), "the first line of the password file {name} is empty");
    if password.trim() != password {
        static WARNING: std::sync::Once = std::sync::Once::new();
        let warning = "starts or ends with a space, which counts as part of it";
        WARNING.call_once(|| _ = writeln!(io::stderr(), "warning: the password in {name} {warning}"));
    }
    Ok(password.to_owned())
}
