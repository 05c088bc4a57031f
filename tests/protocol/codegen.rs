//! `zedline codegen` and `zedline schema`.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use zedline::codegen::model::{Message, Schema};
use zedline::codegen::python;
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
fn every_request_says_what_it_replies_and_which_members_are_keys() {
    let schema = Schema::parse(SCHEMA_XML).unwrap();
    for Message { record, annotations, .. } in schema.messages.iter().filter(|it| it.is_for_clients()) {
        assert!(annotations.replies_when(None).is_some(), "{}", record.label.name);
        for name in ["destination", "key", "keys"].into_iter().filter(|name| record.member(name).is_some()) {
            assert!(annotations.keys.iter().any(|key| key == name), "{}.{name}", record.label.name);
        }
    }
}

#[test]
fn a_misspelt_annotation_fails_the_build() {
    for (right, wrong) in
        [("<?keys key?>", "<?keys kye?>"), ("<?replies OkReply", "<?replies Ok"), ("<?keys", "<?key")]
    {
        assert!(Schema::parse(&SCHEMA_XML.replacen(right, wrong, 1)).is_err(), "{wrong}");
    }
}

#[test]
fn an_appended_flag_becomes_an_optional_keyword_in_python() {
    let flag = r#"<field name="exact" id="99" type="Flag" presence="optional" sinceVersion="2"/><data"#;
    let (before, zcard) = SCHEMA_XML.split_at(SCHEMA_XML.find(r#"name="Zcard""#).unwrap());
    let schema = Schema::parse(&(before.to_owned() + &zcard.replacen("<data", flag, 1))).unwrap();
    let code: String = python::generate(&schema).into_iter().map(|(_, text)| text).collect();
    assert!(code.contains("def zcard(self, key: wire.Text, *, exact: bool | None = None) -> int:"));
    assert!(code.contains(r#"pack("<QB", correlation_id, 2**8 - 1 if exact is None else exact)"#));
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
