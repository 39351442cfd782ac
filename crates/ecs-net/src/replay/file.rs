//! The file: a signature, a version, and records. `docs/save-formats.md` describes it.
//!
//! Records are only ever appended, and each has its own checksum. So a file that a crash has cut is valid up to there.

use crate::error::{NetErrorKind, Result};
use crate::release::Release;
use ecs_core::World;
use ecs_save::Registry;
use ecs_save::feed::Feed;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const SIGNATURE: [u8; 8] = *b"\x89ECSPLAY";
const VERSION: u32 = 1;
/// The bytes of a record's kind and length, and those of its checksum.
const HEAD: u64 = 5;
const TAIL: u64 = 4;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A `Start`. It is the first record, and a `Save` follows it.
    Start = 1,
    /// The game after the ticks so far.
    Save = 2,
    /// The fingerprint after one tick in 8 bytes, and then its input in postcard.
    Tick = 3,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Start {
    pub release: Release,
    /// The fingerprint of the first save's world.
    pub fingerprint: u64,
    /// The `hash_types` of the recorder's registry.
    pub types: u64,
}

/// A hash of the names and versions in `registry`. They are all that the first update of an empty world holds.
pub(super) fn hash_types(registry: &Registry) -> Result<u64> {
    Ok(xxh3_64(Feed::new(registry).update(&mut World::new(), None)?.bytes()))
}

/// Where the payload of a record is.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    start: u64,
    len: u32,
    pub earlier_ticks: u64,
}

/// It covers the number of ticks before the record, so that a damaged kind or length can't drop ticks unnoticed.
fn checksum(kind: Kind, earlier_ticks: u64, payload: &[u8]) -> [u8; TAIL as usize] {
    (xxh3_64_with_seed(payload, earlier_ticks << 8 | kind as u64) as u32).to_le_bytes()
}

/// The input and the fingerprint in the payload of a `Kind::Tick`.
pub(super) fn read_tick<I: DeserializeOwned>(payload: &[u8]) -> Option<(I, u64)> {
    let (&fingerprint, input) = payload.split_first_chunk()?;
    let (input, rest) = postcard::take_from_bytes(input).ok()?;
    rest.is_empty().then_some((input, u64::from_le_bytes(fingerprint)))
}

pub(super) fn append_opening(bytes: &mut Vec<u8>) {
    bytes.extend(SIGNATURE.into_iter().chain(VERSION.to_le_bytes()));
}

pub(super) fn append_record(bytes: &mut Vec<u8>, kind: Kind, earlier_ticks: u64, payload: &[u8]) -> Result<()> {
    let len = u32::try_from(payload.len())
        .map_err(|_| NetErrorKind::TooLarge.because("a save or an input in a replay must be under 4 GiB"))?;
    [&[kind as u8][..], &len.to_le_bytes(), payload, &checksum(kind, earlier_ticks, payload)]
        .into_iter()
        .try_for_each(|part| Ok(bytes.write_all(part)?))
}

pub(super) struct Records<R> {
    reader: BufReader<R>,
    /// The end of the records that `next` has given, and that of the file.
    position: u64,
    end: u64,
    /// How many of those records were ticks.
    ticks: u64,
}

impl<R: Read + Seek> Records<R> {
    /// Checks the opening, which is where `reader` is.
    pub fn open(mut reader: R) -> Result<Self> {
        let (start, end) = (reader.stream_position()?, reader.seek(SeekFrom::End(0))?);
        reader.seek(SeekFrom::Start(start))?;
        let (mut reader, mut opening) = (BufReader::new(reader), Vec::new());
        reader.by_ref().take(SIGNATURE.len() as u64 + 4).read_to_end(&mut opening)?;
        match opening.strip_prefix(&SIGNATURE).and_then(|it| it.try_into().ok()).map(u32::from_le_bytes) {
            Some(VERSION) => Ok(Self { reader, position: start + opening.len() as u64, end, ticks: 0 }),
            Some(version @ VERSION..) => Err(NetErrorKind::Incompatible.because(format!(
                "the replay has format version {version}, newer than this program's {VERSION}; update the program"
            ))),
            _ if opening.is_empty() => Err(NetErrorKind::Malformed.because("the file is empty, and so is no replay")),
            _ => {
                Err(NetErrorKind::Malformed
                    .because("the file is no replay: it doesn't start as a `Recorder` starts one"))
            }
        }
    }

    /// The next record, or `None` from the first that is cut or damaged. A save is passed over, and has no payload
    /// here. Call it only before any `read_save`.
    pub fn next(&mut self) -> io::Result<Option<(Kind, Extent, Vec<u8>)>> {
        let Some(room) = self.unread_bytes().checked_sub(HEAD + TAIL) else { return Ok(None) };
        let mut head = [0; HEAD as usize];
        self.reader.read_exact(&mut head)?;
        let [kind, len @ ..] = head;
        let extent = Extent { start: self.position + HEAD, len: u32::from_le_bytes(len), earlier_ticks: self.ticks };
        let kind = [Kind::Start, Kind::Save, Kind::Tick].into_iter().find(|&known| known as u8 == kind);
        let Some(kind) = kind.filter(|_| u64::from(extent.len) <= room) else { return Ok(None) };
        let payload = match kind {
            Kind::Save => self.reader.seek_relative(i64::from(extent.len) + TAIL as i64).map(|()| Some(Vec::new()))?,
            _ => self.read_payload(kind, extent)?,
        };
        self.position += payload.as_ref().map_or(0, |_| HEAD + u64::from(extent.len) + TAIL);
        self.ticks += u64::from(kind == Kind::Tick);
        Ok(payload.map(|payload| (kind, extent, payload)))
    }

    /// How many bytes follow the records that `next` has given.
    pub fn unread_bytes(&self) -> u64 {
        self.end.saturating_sub(self.position)
    }

    /// `None` if it is damaged.
    pub fn read_save(&mut self, extent: Extent) -> io::Result<Option<Vec<u8>>> {
        self.reader.seek(SeekFrom::Start(extent.start))?;
        self.read_payload(Kind::Save, extent)
    }

    fn read_payload(&mut self, kind: Kind, Extent { len, earlier_ticks, .. }: Extent) -> io::Result<Option<Vec<u8>>> {
        let (mut payload, mut tail) = (vec![0; len as usize], [0; TAIL as usize]);
        self.reader.read_exact(&mut payload)?;
        self.reader.read_exact(&mut tail)?;
        Ok((tail == checksum(kind, earlier_ticks, &payload)).then_some(payload))
    }
}
