//! The shape of the source that docs/architecture.md describes.

use std::fs;
use std::path::Path;

use crate::common::root;

/// Beside `source`, `diagnostic` and `limits`, which are everybody's.
const MAY_IMPORT: [(&str, &[&str]); 11] = [
    ("yaml", &[]),
    ("terraform", &[]),
    ("ir", &["versions"]),
    ("manifest", &["yaml", "ir::CloudKind"]),
    ("resolve", &["yaml", "manifest", "ir", "versions"]),
    ("passes", &["ir", "versions"]),
    ("bootstrap", &["ir", "terraform", "versions"]),
    ("backend", &["ir", "terraform", "bootstrap"]),
    ("explain", &["ir"]),
    ("diff", &["ir"]),
    ("diagnostic", &[]),
];

/// Each file under `folder` of the repository, without its unit tests.
fn sources(folder: &Path) -> Vec<(String, String)> {
    let paths = fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: std::path::PathBuf| {
        if path.is_dir() {
            return sources(&path);
        }
        let text = fs::read_to_string(&path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        vec![(path.display().to_string(), code.to_owned())]
    };
    paths.filter(|path| !path.ends_with("tests.rs") && !path.ends_with("snapshots")).flat_map(read).collect()
}

#[test]
fn no_import_goes_against_the_flow() {
    for (module, allowed) in MAY_IMPORT {
        for (file, code) in sources(&Path::new("src").join(module)) {
            for import in code.split("crate::").skip(1).filter_map(|rest| rest.lines().next()) {
                let mut allowed = allowed.iter().chain(&["source", "diagnostic", "limits"]).chain([&module]);
                assert!(allowed.any(|start| import.starts_with(start)), "{file} imports crate::{import}");
            }
        }
    }
}

#[test]
fn no_back_end_asks_what_role_a_group_has() {
    for (file, code) in sources(Path::new("src/backend")) {
        let questions = ["runs_kubernetes", "runs_api_server", "== Role::", "!= Role::", ".has(Role::"];
        assert_eq!(questions.iter().find(|question| code.contains(*question)), None, "in {file}");
    }
}

#[test]
fn every_dependency_is_used() {
    let code: String = sources(Path::new("src")).into_iter().map(|(_, code)| code).collect();
    let manifest = fs::read_to_string(root().join("Cargo.toml")).unwrap();
    let dependencies =
        manifest.split_once("[dependencies]\n").unwrap().1.lines().take_while(|line| !line.is_empty());
    for name in dependencies.filter_map(|line| line.split(' ').next()) {
        assert!(
            code.contains(&format!("{}::", name.trim_end_matches("-rs").replace('-', "_"))),
            "{name} is unused"
        );
    }
}
