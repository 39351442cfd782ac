//! A list of ids whose length is known. Each is the step from the index before, then the
//! generation, which mostly makes two bytes.

use crate::value::Append;
use ecs_core::Entity;
use serde::{Deserialize, Serialize};

pub(super) fn write<'a>(runs: impl IntoIterator<Item = &'a [Entity]>, out: &mut Vec<u8>) {
    let (mut output, mut previous) = (postcard::Serializer { output: Append(out) }, 0_u32);
    for run in runs {
        for entity in run {
            let step = entity.index().wrapping_sub(previous).cast_signed();
            (step, entity.generation()).serialize(&mut output).expect("numbers can be written to memory");
            previous = entity.index();
        }
    }
}

/// The ids and the input after them, or `None` if there aren't `count` of them.
pub(super) fn read(input: &[u8], count: usize) -> Option<(Vec<Entity>, &[u8])> {
    let mut ids = Vec::with_capacity(count.min(input.len() / 2));
    let (mut input, mut index) = (postcard::Deserializer::from_bytes(input), 0_u32);
    for _ in 0..count {
        let (step, generation) = (i32::deserialize(&mut input).ok()?, u32::deserialize(&mut input).ok()?);
        index = index.wrapping_add_signed(step);
        ids.push(Entity::from_bits(u64::from(generation) << 32 | u64::from(index))?);
    }
    Some((ids, input.finalize().ok()?))
}
