//! `NetError`.

use ecs_core::WorldError;
use ecs_save::{SaveError, SaveErrorKind};
use std::error::Error;
use std::fmt::{self, Display};
use std::io;

pub(crate) type Result<T, E = NetError> = std::result::Result<T, E>;

/// Why a call failed. Its text says what to do.
#[derive(Debug)]
pub struct NetError {
    kind: NetErrorKind,
    cause: Box<dyn Error + Send + Sync>,
}

/// The sorts of [`NetError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NetErrorKind {
    /// A packet or a file is cut, damaged, or something else altogether.
    Malformed,
    /// A packet, or the world in it, is over a limit.
    TooLarge,
    /// The other side, or a file, has another registry or comes from another release.
    Incompatible,
    /// A packet builds on one that this replica doesn't have.
    WrongBase,
    /// The connection to the server has ended.
    Disconnected,
    /// The worlds of two peers differ.
    Desync,
    /// A system failed, or the schedule has no valid plan.
    Tick,
    /// The world or an input can't be saved or cloned, or a peer's checkpoint was lost to a restore.
    World,
    /// The call doesn't suit the session or the replay as it is.
    Request,
    /// Reading or writing a file failed.
    Io,
}

impl NetError {
    /// What sort of error it is.
    pub fn kind(&self) -> NetErrorKind {
        self.kind
    }

    /// The error that this one stands for, if that is an `E`: a `ScheduleError`, a `SaveError` or an `io::Error`, say.
    pub fn downcast_ref<E: Error + 'static>(&self) -> Option<&E> {
        self.cause.downcast_ref()
    }
}

impl NetErrorKind {
    pub(crate) fn because(self, cause: impl Into<Box<dyn Error + Send + Sync>>) -> NetError {
        NetError { kind: self, cause: cause.into() }
    }
}

impl Display for NetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(f)
    }
}

impl Error for NetError {}

impl From<SaveError> for NetError {
    fn from(error: SaveError) -> Self {
        let kind = match error.kind() {
            SaveErrorKind::Io => NetErrorKind::Io,
            SaveErrorKind::TooLarge => NetErrorKind::TooLarge,
            SaveErrorKind::Malformed => NetErrorKind::Malformed,
            SaveErrorKind::NewerVersion | SaveErrorKind::Mismatch => NetErrorKind::Incompatible,
            SaveErrorKind::System => NetErrorKind::Tick,
            _ => NetErrorKind::World,
        };
        kind.because(error)
    }
}

impl From<WorldError> for NetError {
    fn from(error: WorldError) -> Self {
        NetErrorKind::World.because(error)
    }
}

impl From<io::Error> for NetError {
    fn from(error: io::Error) -> Self {
        NetErrorKind::Io.because(error)
    }
}

#[cfg(feature = "ggrs")]
impl From<ggrs::GgrsError> for NetError {
    fn from(error: ggrs::GgrsError) -> Self {
        match error {
            ggrs::GgrsError::MismatchedChecksum { .. } => NetErrorKind::Desync.because(error),
            _ => NetErrorKind::Request.because(error),
        }
    }
}
