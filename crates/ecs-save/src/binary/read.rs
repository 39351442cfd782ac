//! Reads a binary save.

use super::{Header, SIGNATURE, Sections, SparseHeader, VERSION, blocks, ids};
use crate::assembly::{Assembly, Saved};
use crate::contents::Slots;
use crate::error::{Result, SaveError, damaged};
use crate::limits::check_version;
use crate::registry::Registry;
use crate::section::{PROGRESS, Section};
use crate::value::Source;
use ecs_core::{Entity, World};
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

/// Checks the signature and the version, if `start` is long enough to have them.
pub(crate) fn check_start(start: &[u8]) -> Result<()> {
    let Some((signature, rest)) = start.split_first_chunk() else { return Ok(()) };
    if signature != SIGNATURE {
        return Err(damaged(
            "its first bytes are wrong, as they are in another sort of file or after a transfer as text",
        ));
    }
    rest.first_chunk().map_or(Ok(()), |version| check_version(u32::from_le_bytes(*version), VERSION))
}

/// `file` must have passed [`check_start`].
pub(crate) fn read(registry: &Registry, file: &[u8]) -> Result<(World, Option<Section>)> {
    let mut input = Input::open(file)?;
    let header: Header<'_> = input.record("a header")?;
    let sparse: SparseHeader = input.record_since(2, "the list of sparse components")?;
    let component = |place: u32| -> Result<Saved<'_>> {
        header
            .components
            .get(place as usize)
            .copied()
            .ok_or_else(|| damaged("it uses a component that it doesn't name"))
    };

    let alive: u64 = header.tables.iter().map(|table| u64::from(table.rows)).sum();
    if alive > input.rest.len() as u64 / 2 {
        return Err(damaged(format_args!("it claims {alive} entities in {} bytes", file.len())));
    }
    let slots = Slots { count: header.slots, free: input.ids(header.free as usize)?, retired: header.retired.clone() };
    let indexed = header.indexes.iter().map(|&(place, _)| Ok(component(place)?.0)).collect::<Result<_>>()?;
    let mut assembly = Assembly::new(registry, slots, alive, indexed, &|_, _, error| error)?;

    for &resource in &header.resources {
        assembly.add_resource(resource, input.values(1)?)?;
    }
    for table in &header.tables {
        let components = table.components.iter().map(|&place| component(place)).collect::<Result<Vec<_>>>()?;
        assembly.next_table(components, table.rows == 0)?;
        for rows in blocks(table.rows as usize) {
            let entities = input.ids(rows.len())?;
            let sources = table.components.iter().map(|_| input.values(rows.len())).collect::<Result<Vec<_>>>()?;
            assembly.add_rows(&entities, sources)?;
        }
    }
    for (place, holders) in sparse {
        for rows in blocks(holders as usize) {
            assembly.add_sparse(component(place)?, &input.ids(rows.len())?, input.values(rows.len())?)?;
        }
    }
    for &(place, holders) in &header.indexes {
        assembly.order_index(component(place)?.0, &input.ids(holders as usize)?)?;
    }
    let sections: Sections<'_> = input.record_since(2, "the list of sections")?;
    let progress = sections.iter().find(|section| section.0 == PROGRESS).map(|it| Section::Binary(it.1, it.2.into()));
    if input.rest.is_empty() { Ok((assembly.finish()?, progress)) } else { Err(input.expected("the end")) }
}

/// The records that are still to be read.
struct Input<'a> {
    version: u32,
    rest: &'a [u8],
    /// The offset in the file at which `rest` ends.
    end: usize,
}

impl<'a> Input<'a> {
    fn open(file: &'a [u8]) -> Result<Self> {
        let cut_short = || damaged(format_args!("it ends after {} bytes", file.len()));
        let (hashed, hash) = file.split_last_chunk().ok_or_else(cut_short)?;
        let (version, rest) =
            hashed.get(SIGNATURE.len()..).and_then(<[u8]>::split_first_chunk).ok_or_else(cut_short)?;
        if xxh3_64(hashed) != u64::from_le_bytes(*hash) {
            return Err(damaged(format_args!(
                "its {} bytes don't match their checksum: it was cut or altered",
                file.len()
            )));
        }
        Ok(Self { version: u32::from_le_bytes(*version), rest, end: hashed.len() })
    }

    fn record<T: Deserialize<'a>>(&mut self, what: &str) -> Result<T> {
        let (record, rest) = postcard::take_from_bytes(self.rest).map_err(|_| self.expected(what))?;
        self.rest = rest;
        Ok(record)
    }

    /// A record that files have from `version` on, and that is empty in earlier ones.
    fn record_since<T: Deserialize<'a> + Default>(&mut self, version: u32, what: &str) -> Result<T> {
        if self.version >= version { self.record(what) } else { Ok(T::default()) }
    }

    fn values(&mut self, rows: usize) -> Result<Source<'a>> {
        Ok(Source::Block { block: self.record("a block of values")?, rows })
    }

    fn ids(&mut self, count: usize) -> Result<Vec<Entity>> {
        let (ids, rest) = ids::read(self.rest, count).ok_or_else(|| self.expected(&format!("{count} entity ids")))?;
        self.rest = rest;
        Ok(ids)
    }

    fn expected(&self, what: &str) -> SaveError {
        damaged(format_args!("expected {what} at byte {}", self.end - self.rest.len()))
    }
}
