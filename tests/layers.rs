//! Each top-level module uses only those that `src/lib.rs` declares before it.

use std::fs;
use std::path::{Path, PathBuf};

fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => Some(path.with_extension("rs")).filter(|file| file.is_file()).into_iter().collect(),
    }
}

/// The first word of each path that starts at the crate's root, also within braces.
fn roots(source: &str) -> Vec<&str> {
    let word = |text: &'_ str| text.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(text.len());
    let mut found = Vec::new();
    for rest in source.split("crate::").skip(1) {
        let Some(group) = rest.strip_prefix('{') else {
            found.push(&rest[..word(rest)]);
            continue;
        };
        let items = group.split(';').next().unwrap().split(',').map(str::trim_start);
        found.extend(items.map(|item| &item[..word(item)]));
    }
    found
}

#[test]
fn no_module_uses_a_later_one() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let declared =
        |line: &'static str| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';');
    let layers: Vec<&str> = include_str!("../src/lib.rs").lines().filter_map(declared).collect();
    let mut faults = Vec::new();
    for (index, &layer) in layers.iter().enumerate() {
        let files =
            sources(&if layer == "gateway" { root.join(layer) } else { root.join("src").join(layer) });
        assert!(!files.is_empty(), "{layer} has no files");
        for file in files {
            let source = fs::read_to_string(&file).unwrap();
            let later = roots(&source).into_iter().filter(|used| layers[index + 1..].contains(used));
            faults.extend(later.map(|used| format!("{} uses {used}", file.display())));
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn imports_are_found_in_every_form() {
    let source = "use crate::a::B; use crate::{c, d::E}; fn f() { crate::g(); }";
    assert_eq!(roots(source), ["a", "c", "d", "g"]);
}
