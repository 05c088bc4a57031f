//! `zedline codegen` and `zedline schema`.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use zedline::sbe::SCHEMA_XML;

use crate::support::ZEDLINE;

/// Runs on a machine that has no other program.
fn codegen(language: &str, out: &Path) -> Output {
    let mut command = Command::new(ZEDLINE);
    command.args(["codegen", "--lang", language, "--out"]).arg(out).env("PATH", out).output().unwrap()
}

fn complaint(output: Output) -> String {
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn schema_prints_the_xml() {
    assert_eq!(Command::new(ZEDLINE).arg("schema").output().unwrap().stdout, SCHEMA_XML.as_bytes());
}

#[test]
fn everything_in_the_schema_has_a_description() {
    let schema = roxmltree::Document::parse(SCHEMA_XML).unwrap();
    let elements = schema.descendants().filter(|node| node.is_element() && !node.has_tag_name("types"));
    let bare: Vec<_> =
        elements.filter(|node| node.attribute("description").is_none_or(str::is_empty)).collect();
    assert!(bare.is_empty(), "{bare:#?}");
}

#[test]
fn without_java_it_says_what_to_install() {
    let folder = tempfile::tempdir().unwrap();
    for language in ["java", "cpp", "go", "rust"] {
        assert!(complaint(codegen(language, folder.path())).contains("install Java 17 or later"));
    }
}

#[test]
fn the_python_client_needs_no_java_and_can_be_generated_again() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("new folder");
    for _ in 0..2 {
        assert!(codegen("python", &out).status.success());
    }
    let methods = fs::read_to_string(out.join("zedline/commands.py")).unwrap();
    assert!(methods.contains("def zscore(self, key: wire.Text, member: wire.Text) -> float | None:"));
    assert!(methods.contains("Returns the number added."));
}

#[test]
fn a_project_of_the_users_own_is_not_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let project = folder.path().join("pyproject.toml");
    fs::write(&project, "[project]").unwrap();
    assert!(complaint(codegen("python", folder.path())).contains("pyproject.toml is not a generated file"));
    assert_eq!(fs::read_to_string(project).unwrap(), "[project]");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}
