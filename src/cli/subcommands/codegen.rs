//! `zedline codegen` and `zedline schema`.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::codegen::model::Schema;
use crate::codegen::{python, sbe_tool};
use crate::sbe::SCHEMA_XML;

/// The schema's package, which sbe-tool makes a folder of.
const PACKAGE: &str = "zedline_sbe";

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    /// sbe-tool's codecs, which need Agrona
    Java,
    /// sbe-tool's codecs, as headers
    Cpp,
    /// sbe-tool's codecs, as a module
    Go,
    /// sbe-tool's codecs, as a crate
    Rust,
    /// A whole client, as a package for pip; the only one that is made without Java
    Python,
}

#[derive(clap::Args)]
pub struct Options {
    /// The language
    #[arg(long, env = "ZEDLINE_LANG")]
    lang: Language,
    /// The folder to write to; created if missing
    #[arg(long, env = "ZEDLINE_OUT", value_name = "DIR")]
    out: PathBuf,
}

pub fn run(Options { lang, out }: &Options) -> Result<()> {
    fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;
    match lang {
        Language::Java => write_codecs("Java", out),
        Language::Cpp => write_codecs("Cpp", out),
        Language::Rust => write_codecs("Rust", out),
        Language::Go => {
            write_codecs("Golang", out)?;
            write(&out.join(PACKAGE).join("go.mod"), &format!("module {PACKAGE}\n\ngo 1.21\n"))
        }
        Language::Python => write_python_client(out),
    }
}

pub fn print_schema() -> Result<()> {
    Ok(std::io::stdout().write_all(SCHEMA_XML.as_bytes())?)
}

fn write_codecs(target: &str, out: &Path) -> Result<()> {
    let mut schema = tempfile::Builder::new().suffix(".xml").tempfile()?;
    schema.write_all(SCHEMA_XML.as_bytes())?;
    sbe_tool::generate(schema.path(), target, out).context("cannot run sbe-tool")
}

fn write_python_client(out: &Path) -> Result<()> {
    let files = python::generate(&Schema::parse(SCHEMA_XML).map_err(anyhow::Error::from_boxed)?);
    files.iter().try_for_each(|(name, _)| check_replaceable(&out.join(name)))?;
    fs::create_dir_all(out.join(python::PACKAGE))?;
    files.iter().try_for_each(|(name, text)| write(&out.join(name), text))
}

/// The folder may be a project with a `pyproject.toml` of its own.
fn check_replaceable(path: &Path) -> Result<()> {
    match fs::read(path) {
        Ok(bytes) if bytes.starts_with(python::STAMP.as_bytes()) => Ok(()),
        Ok(_) => bail!("{} is not a generated file and would be lost: choose another --out", path.display()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}
