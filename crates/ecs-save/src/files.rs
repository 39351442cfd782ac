//! `Registry::save` and `Registry::load`: choose the format, and replace files atomically.

use crate::contents::Contents;
use crate::error::{Result, SaveError};
use crate::grouping::EmptyTables;
use crate::output::Output;
use crate::registry::Registry;
use crate::section::Section;
use crate::{binary, json};
use ecs_core::World;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::path::Path;

/// How a save is written. Loading tells them apart by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Text with an entity to a line, to be read, compared and edited.
    Json,
    /// Compact and fast, with a checksum that shows any damage.
    Binary,
}

impl Registry {
    /// Writes `world`, or a snapshot, to `writer`, which needs no buffering.
    ///
    /// It is an error if the world has a type that is neither registered, [skipped](Self::skip) nor transient,
    /// or a value or a relation that wouldn't load as it is. Part of a save may have been written by then.
    ///
    /// Unread events, removals and change marks are left out. To keep those, so that a loaded game plays on as the
    /// saved one did, use `Runtime::save` of `ecs-runtime`.
    pub fn save(&self, world: &World, format: Format, mut writer: impl Write) -> Result<(), SaveError> {
        self.save_to(world, format, None, &mut writer).map_err(|error| error.with_names(world))
    }

    /// Like [`save`](Self::save), to a file. The new file replaces the old one only once it is complete and on the
    /// disk.
    pub fn save_file(&self, world: &World, format: Format, path: impl AsRef<Path>) -> Result<(), SaveError> {
        let path = path.as_ref();
        replace_file(path, |file| self.save_to(world, format, None, file))
            .map_err(|error| error.with_names(world).in_file(path))
    }

    /// Reads a save of either format, up to the end of `reader`.
    ///
    /// The world has the ids, row order and index order of the one that was saved. No required
    /// component is added, and it has no hooks, events or change marks.
    pub fn load(&self, mut reader: impl Read) -> Result<World, SaveError> {
        Ok(self.load_from(&mut reader, 0)?.0)
    }

    /// Like [`load`](Self::load), from a file.
    pub fn load_file(&self, path: impl AsRef<Path>) -> Result<World, SaveError> {
        Ok(self.load_from_file(path.as_ref())?.0)
    }

    pub(crate) fn load_from_file(&self, path: &Path) -> Result<(World, Option<Section>)> {
        let load = || {
            let mut file = File::open(path)?;
            let len = Some(file.metadata()?).filter(fs::Metadata::is_file).map_or(0, |file| file.len());
            self.load_from(&mut file, len)
        };
        load().map_err(|error| error.in_file(path))
    }

    /// `section` is in the same format.
    pub(crate) fn save_to(
        &self,
        world: &World,
        format: Format,
        section: Option<&Section>,
        writer: &mut dyn Write,
    ) -> Result<()> {
        let contents = Contents::of(self, world, EmptyTables::Keep)?;
        contents.check_relations()?;
        let mut out = Output::new(writer, self.max_bytes);
        match format {
            Format::Json => json::write(&contents, section, self.json_rules(), &mut out)?,
            Format::Binary => binary::write(&contents, section, self.max_depth, &mut out)?,
        }
        out.flush_buffer()?;
        Ok(writer.flush()?)
    }

    pub(crate) fn load_from(&self, reader: &mut dyn Read, known_len: u64) -> Result<(World, Option<Section>)> {
        let is_binary = |file: &[u8]| file.first() == binary::SIGNATURE.first();
        let check_start =
            |start: &[u8]| if is_binary(start) { binary::check_start(start) } else { json::check_start(start, "save") };
        match self.read_all(reader, known_len, check_start)? {
            file if is_binary(&file) => binary::read(self, &file),
            file => json::read(self, file),
        }
    }
}

/// Has `write` fill a new file beside `path`, and then renames that to `path`.
pub(crate) fn replace_file(path: &Path, write: impl FnOnce(&mut File) -> Result<()>) -> Result<()> {
    // Replace the target of a symbolic link, not the link.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let old = fs::metadata(&path).ok();
    let Some(folder) = path.parent().filter(|_| old.as_ref().is_none_or(fs::Metadata::is_file)) else {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a file; `save` takes any writer").into());
    };
    let draft = folder.join(format!(".save-{:016x}.tmp", RandomState::new().hash_one(&path)));
    let mut file = File::create_new(&draft)?;
    // Also after a panic in a `Serialize` impl. Once the draft is renamed there is nothing to remove.
    let _tidy = RemoveOnDrop(&draft);
    old.map_or(Ok(()), |old| file.set_permissions(old.permissions())).ok();
    write(&mut file)?;
    file.sync_all()?;
    drop(file);
    fs::rename(&draft, &path)?;
    // This makes the rename outlast a power cut, on systems that can open a folder.
    _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
}

struct RemoveOnDrop<'a>(&'a Path);

impl Drop for RemoveOnDrop<'_> {
    fn drop(&mut self) {
        _ = fs::remove_file(self.0);
    }
}
