//! Who may use a server. These files are read at the start, and again at each reload.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use clap::builder::BoolishValueParser;

use super::tls::{self, TlsOptions};
use crate::credentials;
use crate::server::Credentials;
use crate::service::Users;

#[derive(Clone, Debug, clap::Args)]
pub struct AccessOptions {
    /// A file whose first line is the password that clients must give
    #[arg(long, env = "ZEDLINE_PASSWORD_FILE", value_name = "FILE")]
    password_file: Option<PathBuf>,
    /// A file with the users and their permissions, in the syntax of Redis's ACL file
    #[arg(long, env = "ZEDLINE_USERS", value_name = "FILE")]
    users: Option<PathBuf>,
    /// Allow clients without a password, even on an address that other machines can reach
    #[arg(long, env = "ZEDLINE_ALLOW_REMOTE_WITHOUT_PASSWORD", value_parser = BoolishValueParser::new())]
    allow_remote_without_password: bool,
    #[command(flatten)]
    pub tls: TlsOptions,
}

impl AccessOptions {
    pub fn password(&self) -> Result<Option<String>> {
        self.password_file.as_deref().map(credentials::read_password).transpose()
    }

    /// `remote` is an address of the server's that other machines can reach, if it has one.
    pub fn read(&self, remote: Option<SocketAddr>, is_clustered: bool) -> Result<Credentials> {
        let password = self.password()?;
        let users = match &self.users {
            Some(file) => read_users(file, password.as_deref(), is_clustered)?,
            None => Users::with_password(password.as_deref().map(str::as_bytes)),
        };
        if let Some(address) = remote.filter(|_| !self.allow_remote_without_password)
            && let Some(name) = users.name_without_password()
        {
            let (lack, remedy) = match self.users {
                Some(_) => (format!("the user {name} needs no password"), "it one"),
                None => ("there is no password".into(), "--password-file or --users"),
            };
            bail!(
                "{address} can be reached from other machines, and {lack}: give {remedy}, \
                 or --allow-remote-without-password"
            );
        }
        Ok(Credentials { users, password, tls: tls::server_config(&self.tls)? })
    }
}

fn read_users(file: &Path, password: Option<&str>, is_clustered: bool) -> Result<Users> {
    let name = file.display();
    let listed =
        Users::parse(&credentials::read(file)?).map_err(|flaw| anyhow!("the users file {name}: {flaw}"))?;
    let users = match password.map(|password| listed.and_default(password.as_bytes())) {
        Some(Some(users)) => users,
        // A node needs the password file for its links to the others.
        Some(None) if !is_clustered => {
            bail!("both {name} and --password-file define the user default: keep one")
        }
        _ => listed,
    };
    ensure!(
        !is_clustered || users.node_with_password(password.unwrap_or_default().as_bytes()).is_some(),
        "the nodes of a cluster log in to each other with the password of --password-file, so {name} must give it \
         to a user with `on +sync ~* &*`"
    );
    Ok(users)
}
