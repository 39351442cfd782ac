//! Finds the name under which the crate being compiled depends on a package.
//!
//! The `proc-macro-crate` crate does the same with a TOML editor, which adds a tenth to a game's clean build time.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// The manifest's dependency sections, in search order. A library target can use only `dependencies`.
const SECTIONS: [&str; 4] = ["dependencies", "dev-dependencies", "dev_dependencies", "build-dependencies"];

/// The crate name under which the package in `folder` refers to one of `packages`, which may be that package itself.
/// The first section with a match decides, and within a section, the order of `packages`.
pub fn crate_name(folder: &Path, packages: &[&str]) -> Option<String> {
    let own = Manifest::in_folder(folder)?;
    let root = own.workspace.as_ref().map(|path| folder.join(path));
    let roots = || root.as_deref().into_iter().chain(folder.ancestors()).filter_map(Manifest::in_folder);
    let is = |(key, package): &Dependency, wanted: &str| {
        let inherited = || roots().find_map(|root| root.shared.get(key).cloned())?;
        package.clone().or_else(inherited).as_ref().unwrap_or(key) == wanted
    };
    let mut choices = own.sections.iter().flat_map(|section| packages.iter().map(move |wanted| (section, wanted)));
    let (key, _) = choices.find_map(|(section, wanted)| section.iter().find(|dependency| is(dependency, wanted)))?;
    Some(key.replace('-', "_"))
}

/// A dependency's key and its package name. The name is `None` if the dependency is inherited from the workspace.
type Dependency = (String, Option<String>);

struct Manifest {
    text: String,
    /// `package.workspace`: the path of the workspace root, if the manifest gives one.
    workspace: Option<String>,
    /// The dependencies in each of `SECTIONS`. The package itself is listed in the first section.
    sections: [Vec<Dependency>; SECTIONS.len()],
    /// The entries of `workspace.dependencies`.
    shared: BTreeMap<String, Option<String>>,
}

impl Manifest {
    /// The manifest in `folder`, parsed once for all derives. An IDE keeps the macros loaded while the file changes, so
    /// each call compares the file's text with the cached text.
    fn in_folder(folder: &Path) -> Option<Arc<Self>> {
        static PARSED: Mutex<BTreeMap<PathBuf, Arc<Manifest>>> = Mutex::new(BTreeMap::new());
        let text = std::fs::read_to_string(folder.join("Cargo.toml")).ok()?;
        let mut parsed = PARSED.lock().unwrap_or_else(PoisonError::into_inner);
        if parsed.get(folder).is_none_or(|known| known.text != text) {
            parsed.insert(folder.into(), Arc::new(Self::parse(&text)?));
        }
        parsed.get(folder).cloned()
    }

    fn parse(text: &str) -> Option<Self> {
        let top = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
        let mut sections = SECTIONS.map(|section| {
            let owners = [&top].into_iter().chain(entries(&top, &["target"]).map(|(_, target)| target));
            Vec::from_iter(owners.flat_map(|owner| entries(owner, &[section])).map(dependency))
        });
        sections[0].extend(text_at(&top, &["package", "name"]).map(|name| (name.clone(), Some(name))));
        Some(Self {
            text: text.into(),
            workspace: text_at(&top, &["package", "workspace"]),
            sections,
            shared: entries(&top, &["workspace", "dependencies"]).map(dependency).collect(),
        })
    }
}

fn dependency((key, about): (&str, &DeValue<'_>)) -> Dependency {
    let package = || text_at(about, &["package"]).unwrap_or_else(|| key.into());
    (key.into(), about.get("workspace").is_none().then(package))
}

fn value_at<'a>(value: &'a DeValue<'a>, path: &[&str]) -> Option<&'a DeValue<'a>> {
    path.iter().try_fold(value, |value, &key| value.get(key).map(Spanned::get_ref))
}

fn text_at(value: &DeValue<'_>, path: &[&str]) -> Option<String> {
    value_at(value, path)?.as_str().map(String::from)
}

fn entries<'a>(value: &'a DeValue<'a>, path: &[&str]) -> impl Iterator<Item = (&'a str, &'a DeValue<'a>)> + use<'a> {
    let table = value_at(value, path).and_then(DeValue::as_table);
    table.into_iter().flatten().map(|(key, value)| (&**key.get_ref(), value.get_ref()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    #[test]
    fn every_way_to_write_a_dependency_is_read() {
        let root = std::env::temp_dir().join(format!("ecs-macros-{}", std::process::id()));
        let (game, elsewhere) = (root.join("crates/game"), root.join("elsewhere"));
        let write = |folder: &Path, text: &str| {
            fs::create_dir_all(folder).unwrap();
            fs::write(folder.join("Cargo.toml"), text).unwrap();
        };
        write(&root, "[workspace.dependencies]\nengine = { package = 'ecs-runtime' }\necs-core = '1'\nother = '1'");
        write(&elsewhere, "[workspace.dependencies]\nother = { package = 'ecs-runtime' }");
        for (text, expected) in [
            ("[dependencies]\necs-core = '1'", Some("ecs_core")),
            ("[dependencies]\necs-core = '1'\n[dev-dependencies]\necs-runtime = '1'", Some("ecs_core")),
            ("[dependencies]\necs-core = '1'\n[build-dependencies]\necs-runtime = '1'", Some("ecs_core")),
            ("[dependencies]\necs-core = '1'\necs-runtime = '1'", Some("ecs_runtime")),
            ("[dev-dependencies]\necs-runtime.workspace = true", Some("ecs_runtime")),
            ("[dependencies.my-ecs]\npackage = \"ecs-core\"", Some("my_ecs")),
            ("[dependencies]\necs = {\n  package = 'ecs-core', # why\n}", Some("ecs")),
            ("\u{feff}[build-dependencies]\r\necs.package = 'ecs-core'\r\n", Some("ecs")),
            ("[target.'cfg(unix)'.dependencies]\necs = { package = 'ecs-core' }", Some("ecs")),
            ("[package.metadata]\nsince = 2024-01-01\n[dependencies]\necs-core.workspace = true", Some("ecs_core")),
            ("[dependencies]\nengine = { workspace = true }", Some("engine")),
            ("[package]\nworkspace = '../../elsewhere'\n[dependencies]\nother.workspace = true", Some("other")),
            ("[package]\nname = 'ecs-core'", Some("ecs_core")),
            ("[dependencies]\nother.workspace = true\necs-core = { package = 'hecs' }", None),
            ("[dependencies", None),
        ] {
            write(&game, text);
            assert_eq!(crate_name(&game, &["ecs-runtime", "ecs-core"]).as_deref(), expected, "{text}");
        }
        fs::remove_dir_all(&root).unwrap();
        assert_eq!(crate_name(&game, &["ecs-core"]), None);
    }
}
