//! How much memory a run may take, and how much it took.

use crate::cli::{MAX_ENTITIES, Options};
use crate::scenario::net::BYTES_PER_CLIENT_AND_ENTITY;
use anyhow::{Result, ensure};
use indicatif::{HumanBytes, HumanCount};
use std::path::Path;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// A frame's time is kept twice: in order, and sorted.
const BYTES_PER_TICK: u64 = 2 * size_of::<f64>() as u64;
/// While a save is loaded, memory holds the file, its decoded columns and the world.
const BYTES_PER_SAVED_BYTE: u64 = 4;

/// Refuses a run that would be killed for lack of memory.
pub fn check(options: &Options, entities: usize) -> Result<()> {
    let (needed, free) = (needed(options, entities), free());
    ensure!(
        needed <= free,
        "{} entities of {} for {} ticks need about {} of memory, and {} is free; lower --entities or --ticks",
        HumanCount(entities as u64),
        options.scenario.name,
        HumanCount(options.ticks as u64),
        HumanBytes(needed),
        HumanBytes(free),
    );
    Ok(())
}

/// Refuses a save that can't be loaded in the memory that is free.
pub fn check_save(path: &Path) -> Result<()> {
    let (needed, free) = (path.metadata().map_or(0, |file| file.len()).saturating_mul(BYTES_PER_SAVED_BYTE), free());
    let file = path.display();
    ensure!(
        needed <= free,
        "loading '{file}' needs about {} of memory, and {} is free",
        HumanBytes(needed),
        HumanBytes(free)
    );
    Ok(())
}

/// The most entities that pass [`check`], with a margin for what other programs take meanwhile.
pub fn most_entities(options: &Options) -> usize {
    let room = (free() / 10 * 9).saturating_sub(needed(options, 0));
    (room / bytes_per_entity(options)).min(MAX_ENTITIES as u64) as usize
}

fn needed(options: &Options, entities: usize) -> u64 {
    entities as u64 * bytes_per_entity(options) + options.ticks as u64 * BYTES_PER_TICK
}

fn bytes_per_entity(options: &Options) -> u64 {
    options.scenario.bytes_per_entity + options.clients() as u64 * BYTES_PER_CLIENT_AND_ENTITY
}

/// The least of what the machine, the container and the address space have left.
fn free() -> u64 {
    let mut bytes = physically_free().unwrap_or(u64::MAX);
    while !can_reserve(bytes) {
        bytes = bytes / 8 * 7;
    }
    bytes
}

fn physically_free() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    let machine = Some(system.available_memory()).filter(|&bytes| bytes > 0)?;
    let container = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory.saturating_sub(limits.rss));
    Some(machine.min(container))
}

/// Reserving touches no page, so it is quick, and it fails where `ulimit -v` would fail the run.
fn can_reserve(bytes: u64) -> bool {
    let mut block = Vec::<u8>::new();
    let is_reserved = usize::try_from(bytes).is_ok_and(|bytes| block.try_reserve_exact(bytes).is_ok());
    std::hint::black_box(block);
    is_reserved
}

/// The resident size of this process, where the system tells it.
pub fn resident() -> Option<u64> {
    let (mut system, id) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    let memory = ProcessRefreshKind::nothing().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, memory);
    Some(system.process(id)?.memory())
}
