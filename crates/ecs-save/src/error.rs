//! `SaveError`, and helpers that word its messages.

use ecs_core::{World, WorldError};
use std::borrow::Cow;
use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};

pub(crate) type Result<T, E = SaveError> = std::result::Result<T, E>;

/// A message may quote any part of a file, so each cause and each subject is cut to this many bytes.
const LONGEST_CAUSE: usize = 800;
const LONGEST_SUBJECT: usize = 120;

/// Why a call on a [`Registry`](crate::Registry) failed. Its text says where, and what to do.
#[derive(Debug)]
pub struct SaveError {
    kind: SaveErrorKind,
    message: String,
    path: Option<PathBuf>,
    line: Option<usize>,
    source: Option<io::Error>,
}

/// The sorts of [`SaveError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SaveErrorKind {
    /// Reading or writing failed; see [`SaveError::io_error`].
    Io,
    /// The calls that set the registry up contradict one another.
    Registration,
    /// The world or the file has a component or resource that the registry doesn't know.
    Unregistered,
    /// A value can't be written so that it would load as it is.
    Unsavable,
    /// The file is over the size limit.
    TooLarge,
    /// The file is cut, damaged, or neither a save nor a scene.
    Malformed,
    /// The file, or a type in it, comes from a later release.
    NewerVersion,
    /// A value in the file doesn't fit the type that is registered under its name.
    Mismatch,
    /// A delta was made from another world than the one that it is applied to.
    WrongBase,
    /// The schedules of a game that is loaded have no valid plan, or a system of `on_load` failed.
    System,
}

impl SaveError {
    /// What sort of error it is.
    pub fn kind(&self) -> SaveErrorKind {
        self.kind
    }

    /// The line at fault in a scene or a JSON save, counting from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// What the reader, the writer or the file system reported.
    pub fn io_error(&self) -> Option<&io::Error> {
        self.source.as_ref()
    }

    /// Puts `subject` in front of the message.
    pub(crate) fn about(self, subject: impl Display) -> Self {
        Self { message: format!("{}: {}", shortened(&subject.to_string(), LONGEST_SUBJECT), self.message), ..self }
    }

    pub(crate) fn with_names(self, world: &World) -> Self {
        Self { message: world.with_names(&self.message), ..self }
    }

    pub(crate) fn in_file(self, path: &Path) -> Self {
        Self { path: Some(path.into()), ..self }
    }

    pub(crate) fn on_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }
}

impl SaveErrorKind {
    pub(crate) fn because(self, cause: impl Display) -> SaveError {
        let message = shortened(&cause.to_string(), LONGEST_CAUSE).into_owned();
        SaveError { kind: self, message, path: None, line: None, source: None }
    }
}

impl Display for SaveError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.iter().try_for_each(|path| write!(f, "{}: ", path.display()))?;
        self.line.iter().try_for_each(|line| write!(f, "line {line}: "))?;
        f.write_str(&self.message)
    }
}

impl std::error::Error for SaveError {}

impl From<io::Error> for SaveError {
    fn from(error: io::Error) -> Self {
        let described = SaveErrorKind::Io.because(&error);
        Self { source: Some(error), ..described }
    }
}

pub(crate) fn damaged(cause: impl Display) -> SaveError {
    SaveErrorKind::Malformed.because(format_args!("the save is damaged: {cause}; load an earlier copy"))
}

pub(crate) fn inconsistent(error: WorldError) -> SaveError {
    damaged(without_remedy(&error))
}

/// The text of `error`, without advice that is meant for the caller of `insert`.
pub(crate) fn without_remedy(error: &WorldError) -> String {
    match error {
        WorldError::DeadTarget { entity, relation, target } => {
            format!("`{relation}` of entity {entity} points at {target}, which is not alive")
        }
        WorldError::HierarchyCycle { entity, parent } => {
            format!("the parent {parent} makes entity {entity} its own ancestor")
        }
        _ => error.to_string(),
    }
}

/// `text`, without its middle if it has over `most` bytes. A message's remedy is at its end.
pub(crate) fn shortened(text: &str, most: usize) -> Cow<'_, str> {
    if text.len() <= most {
        return text.into();
    }
    let (head_end, tail_start) = (text.floor_char_boundary(most / 2), text.ceil_char_boundary(text.len() - most / 2));
    format!("{}…{}", &text[..head_end], &text[tail_start..]).into()
}

/// The end of a message about an unknown name: the nearest of `known`, if it could be a slip for that.
pub(crate) fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LONGEST_COMPARED: usize = 100;
    let name = name.to_lowercase();
    let comparable = known.into_iter().filter(|known| known.len().max(name.len()) <= LONGEST_COMPARED);
    let nearest = comparable.map(|known| (strsim::osa_distance(&name, &known.to_lowercase()), known)).min();
    match nearest {
        Some((distance, known)) if distance <= name.chars().count().div_ceil(3) => {
            format!(" (did you mean `{known}`?)")
        }
        _ => String::new(),
    }
}
