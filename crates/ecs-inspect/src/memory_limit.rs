//! `MemoryLimit`: shortens the history when the process holds too much memory.
//!
//! It goes by the process's resident size, since a snapshot can't tell what its components and resources own.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// So many ticks before the newest are kept whatever they take.
const MIN_SPAN: u64 = 8;

#[derive(Default)]
pub struct MemoryLimit {
    system: Option<System>,
    /// While the process is over the limit: the span that is allowed, and the resident size when that was set.
    over: Option<(u64, u64)>,
}

impl MemoryLimit {
    /// A quarter of the memory of the machine or the container.
    pub fn default_bytes() -> u64 {
        let Ok(mut system) = System::new() else { return u64::MAX };
        system.refresh_memory();
        system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory).min(system.total_memory()) / 4
    }

    /// How many ticks before the newest may be kept, or `None` for any number. `span` is how many are kept now.
    pub fn allowed_span(&mut self, limit: u64, span: u64) -> Option<u64> {
        // Freed pages stay resident, and are used again. So the history stops growing at the limit, and shrinks only
        // if the process goes on growing.
        self.over = self.resident().filter(|&resident| resident > limit).map(|resident| match self.over {
            None => (span, resident),
            Some((allowed, then)) if resident > then + then / 16 => (allowed * 7 / 8, resident),
            Some(unchanged) => unchanged,
        });
        self.over.map(|(allowed, _)| allowed.max(MIN_SPAN))
    }

    fn resident(&mut self) -> Option<u64> {
        self.system = self.system.take().or_else(|| System::new().ok());
        let (system, id) = (self.system.as_mut()?, sysinfo::get_current_pid().ok()?);
        let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, memory);
        Some(system.process(id)?.memory())
    }
}
