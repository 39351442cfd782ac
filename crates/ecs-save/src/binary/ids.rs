//! Encodes a list of entity ids whose length is known.
//!
//! Each id is the difference from the previous index, then the generation. Both usually take one byte, and that case
//! bypasses postcard for speed.

use ecs_core::Entity;

pub(crate) fn write<'a>(runs: impl IntoIterator<Item = &'a [Entity]>, out: &mut Vec<u8>) {
    let mut previous = 0_u32;
    for run in runs {
        for entity in run {
            match (zigzag(entity.index().wrapping_sub(previous)), entity.generation()) {
                (step @ ..0x80, generation @ ..0x80) => out.extend_from_slice(&[step as u8, generation as u8]),
                id => out.extend_from_slice(postcard::to_slice(&id, &mut [0; 10]).expect("a `u32` takes 5 bytes")),
            }
            previous = entity.index();
        }
    }
}

/// The ids and the input after them, or `None` if there aren't `count` of them.
pub(crate) fn read(mut input: &[u8], count: usize) -> Option<(Vec<Entity>, &[u8])> {
    let (mut ids, mut index) = (Vec::with_capacity(count.min(input.len() / 2)), 0_u32);
    for _ in 0..count {
        let ((step, generation), rest): ((u32, u32), _) = match *input {
            [step @ ..0x80, generation @ ..0x80, ref rest @ ..] => ((step.into(), generation.into()), rest),
            _ => postcard::take_from_bytes(input).ok()?,
        };
        (index, input) = (index.wrapping_add(unzigzag(step)), rest);
        ids.push(Entity::from_bits(u64::from(generation) << 32 | u64::from(index))?);
    }
    Some((ids, input))
}

/// Makes a short step small in either direction, as postcard does with an `i32`.
fn zigzag(step: u32) -> u32 {
    (step << 1) ^ (step >> 31).wrapping_neg()
}

fn unzigzag(bits: u32) -> u32 {
    (bits >> 1) ^ (bits & 1).wrapping_neg()
}
