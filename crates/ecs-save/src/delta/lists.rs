//! Lists of entity ids, written out or as pieces of a list that the reader has.

use crate::binary::ids;
use ecs_core::Entity;
use serde::{Deserialize, Serialize};

/// How many ids there are, and their bytes.
#[derive(Serialize, Deserialize)]
pub(super) struct Ids(u32, Vec<u8>);

impl Ids {
    pub fn new(entities: &[Entity]) -> Self {
        let mut bytes = Vec::new();
        ids::write([entities], &mut bytes);
        Self(entities.len() as u32, bytes)
    }

    pub fn read(&self) -> Option<Vec<Entity>> {
        ids::read(&self.1, self.0 as usize).filter(|(_, rest)| rest.is_empty()).map(|(entities, _)| entities)
    }
}

#[derive(Serialize, Deserialize)]
pub(super) enum Piece {
    Copied { start: u32, len: u32 },
    Listed(Ids),
}

/// Fewer ids than this take less room when they are listed.
const SHORTEST_COPY: usize = 3;

/// Finds the pieces of lists. It keeps its memory, so that many short lists don't each take time for every slot.
#[derive(Default)]
pub(super) struct Splitter {
    /// By slot, where the entity was in the last base that had it.
    positions: Vec<u32>,
}

impl Splitter {
    pub fn split(&mut self, base: &[Entity], list: &[Entity]) -> Vec<Piece> {
        let slots = base.iter().map(|entity| entity.index() as usize + 1).max().unwrap_or(0);
        self.positions.resize(self.positions.len().max(slots), 0);
        base.iter().zip(0..).for_each(|(entity, position)| self.positions[entity.index() as usize] = position);

        let (mut pieces, mut listed_from, mut next) = (Vec::new(), 0, 0);
        let list_up_to = |from: usize, end: usize| (from < end).then(|| Piece::Listed(Ids::new(&list[from..end])));
        while let Some(entity) = list.get(next) {
            let start = self.positions.get(entity.index() as usize).map_or(0, |&start| start);
            let len = base.iter().skip(start as usize).zip(&list[next..]).take_while(|(old, new)| old == new).count();
            if len >= SHORTEST_COPY {
                pieces.extend(
                    list_up_to(listed_from, next).into_iter().chain([Piece::Copied { start, len: len as u32 }]),
                );
                listed_from = next + len;
            }
            next += len.max(1);
        }
        pieces.extend(list_up_to(listed_from, list.len()));
        pieces
    }
}

/// The list of `pieces`, whose length is taken off `room`. `None` if they are damaged, or `room` is too small.
pub(super) fn join(base: &[Entity], pieces: &[Piece], room: &mut usize) -> Option<Vec<Entity>> {
    let mut list = Vec::new();
    for piece in pieces {
        match piece {
            &Piece::Copied { start, len } => list.extend_from_slice(base.get(start as usize..)?.get(..len as usize)?),
            Piece::Listed(ids) => list.extend(ids.read()?),
        }
        room.checked_sub(list.len())?;
    }
    *room -= list.len();
    Some(list)
}
