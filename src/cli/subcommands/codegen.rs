//! `zedline codegen` and `zedline schema`.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, bail};
use clap::builder::BoolishValueParser;

use crate::codegen::client::Model;
use crate::codegen::model::Schema;
use crate::codegen::render::render;
use crate::codegen::{self, codecs, output};
use crate::sbe::SCHEMA_XML;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    /// A whole client, as a Maven project
    Java,
    /// A whole client, as a CMake project
    Cpp,
    /// A whole client, as a module
    Go,
    /// A whole client, as a package for pip. Generating it needs no Java
    Python,
    /// sbe-tool's codecs, as a crate
    Rust,
    /// sbe-tool's intermediate representation of the schema
    Ir,
    /// The methods, defaults and results that the clients are made from, as JSON
    Model,
}

#[derive(clap::Args)]
pub struct Options {
    /// The language to generate code for
    #[arg(long, env = "ZEDLINE_LANG")]
    lang: Language,
    /// The folder to write to. It is created if it is missing
    #[arg(long, env = "ZEDLINE_OUT", value_name = "DIR")]
    out: PathBuf,
    /// Write only sbe-tool's codecs, with its checks that fields are accessed in order
    #[arg(long, env = "ZEDLINE_CODECS_ONLY", value_parser = BoolishValueParser::new())]
    codecs_only: bool,
}

pub fn run(Options { lang, out, codecs_only }: &Options) -> Result<()> {
    let (language, target) = match lang {
        Language::Java => ("java", Some("Java")),
        Language::Cpp => ("cpp", Some("Cpp")),
        Language::Go => ("go", Some("Golang")),
        Language::Rust => ("rust", Some("Rust")),
        _ if *codecs_only => bail!("sbe-tool has codecs only for java, cpp, go and rust"),
        Language::Python => ("python", None),
        Language::Ir => {
            return write_one(out, "zedline.sbeir", &codecs::intermediate_representation(SCHEMA_XML)?);
        }
        Language::Model => return write_one(out, "zedline.json", &serde_json::to_vec(&model()?)?),
    };
    let mut files = target.map_or(Ok(vec![]), |target| codecs::generate(SCHEMA_XML, target, *codecs_only))?;
    if !codecs_only {
        files.extend(render(&model()?, &codegen::sources(language))?);
    }
    output::write(out, language, files)
}

pub fn print_schema() -> Result<()> {
    match std::io::stdout().write_all(SCHEMA_XML.as_bytes()) {
        // The reader, such as `head`, has all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

fn model() -> Result<Model> {
    Model::new(&Schema::parse(SCHEMA_XML).map_err(Error::from_boxed)?, crate::VERSION).map_err(Error::msg)
}

/// These formats cannot be marked as generated, so the file goes into the codecs' folder, which is safe to overwrite.
fn write_one(out: &Path, name: &str, bytes: &[u8]) -> Result<()> {
    let folder = out.join(codecs::FOLDER);
    let written = fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(name), bytes));
    written.with_context(|| format!("cannot write {}", folder.join(name).display()))
}
