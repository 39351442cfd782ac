//! A program as real systems.

use super::program::*;
use crate::support::{Log, logging};
use ecs_runtime::prelude::*;

pub fn build(program: &Program) -> Vec<Systems> {
    let one = |number: usize| {
        let System { kind, writes, salt, ref after } = program.systems[number];
        let system = with_column!(writes, W => system::<W, <W as Column>::Next>(kind, salt)).named(number.to_string());
        after.iter().fold(system, |system, earlier| system.after(earlier.to_string()))
    };
    let group = |group: &Group| {
        let systems: Vec<Systems> = group.systems.clone().map(one).collect();
        let systems = if group.is_chained { systems.chain() } else { systems.into_systems() };
        if group.is_guarded { systems.run_if(|total: Res<Total>| is_lucky(&total)) } else { systems }
    };
    program.groups.iter().map(group).collect()
}

fn system<W: Column, R: Column>(kind: Kind, salt: u64) -> Systems {
    let blend = move |written: &mut W, read: &R| written.0 = mix(written.0, read.0 ^ salt);
    match kind {
        Kind::Mix => each(blend).into_systems(),
        Kind::MixTagged => each(blend).filter::<With<Tag>>().into_systems(),
        Kind::MixUntagged => each(blend).filter::<Without<Tag>>().into_systems(),
        Kind::MixWithoutSparse => each(blend).filter::<Without<Sparse>>().into_systems(),
        Kind::MixSparseOrTagged => each(blend).filter::<Or<(With<Sparse>, With<Tag>)>>().into_systems(),
        Kind::MixChanged => each(blend).filter::<Changed<R>>().into_systems(),
        Kind::MixChangedTagged => each(blend).filter::<(Changed<R>, With<Tag>)>().into_systems(),
        Kind::MixAdded => each(blend).filter::<Added<R>>().into_systems(),
        Kind::Sometimes => each(move |mut written: Mut<W>, read: Option<&R>| {
            let value = mix(written.0, read.map_or(0, |read| read.0) ^ salt);
            if value.is_multiple_of(3) {
                written.0 = value;
            }
        })
        .into_systems(),
        Kind::Settle => {
            each(move |written: &mut W| written.0 = mix(written.0, salt)).filter::<Changed<W>>().into_systems()
        }
        Kind::FollowLink => each(move |mut written: Mut<W>, link: &Link, others: Query<&R>| {
            if let Ok(read) = others.get(link.0) {
                blend(&mut written, read);
            }
        })
        .into_systems(),
        Kind::AddTotal => each(|written: &mut W, total: Res<Total>| written.0 = mix(written.0, total.0)).into_systems(),
        Kind::Announce => each(move |link: &Link, read: &R, mut notes: EventWriter<Note>| {
            if mix(read.0, salt).is_multiple_of(4) {
                notes.write(Note(link.0, read.0));
            }
        })
        .into_systems(),
        Kind::Restructure => each(move |entity: Entity, link: &Link, read: &R, mut commands: Commands| {
            if let Some(change) = Change::pick(entity, link.0, mix(read.0, salt)) {
                queue(&mut commands, change);
            }
        })
        .into_systems(),
        Kind::Sum => (|rows: Query<&R, Changed<R>>, mut total: ResMut<Total>| {
            total.0 = rows.iter().fold(total.0, |total, read| mix(total, read.0));
        })
        .into_systems(),
        Kind::SumRemoved => (|mut removed: Removed<R>, mut total: ResMut<Total>| {
            total.0 = removed.read().fold(total.0, |total, entity| mix(total, entity.to_bits()));
        })
        .into_systems(),
        Kind::MixInParallel => (move |mut rows: Query<(&mut W, &R)>| {
            rows.par_for_each(|(written, read)| blend(written, read));
        })
        .into_systems(),
        Kind::Listen => (|mut notes: EventReader<Note>, mut rows: Query<&mut W>| {
            for note in notes.read() {
                if let Ok(written) = rows.get_mut(note.0) {
                    written.0 = mix(written.0, note.1);
                }
            }
        })
        .into_systems(),
        Kind::Breed => (move |mut spawner: Spawner| {
            let child = spawner.spawn(W::new(salt));
            spawner.insert(child, Link(child));
        })
        .into_systems(),
        Kind::Exclusive => (|world: &mut World| {
            world.resource_mut::<Total>().0 = mix(world.resource::<Total>().0, world.len() as u64);
        })
        .into_systems(),
    }
}

fn queue(commands: &mut Commands, change: Change) {
    match change {
        Change::Spawn { link, column, value } => {
            with_column!(column, C => commands.spawn((Link(link), C::new(value))))
        }
        Change::Insert { entity, column, value } => {
            with_column!(column, C => commands.insert(entity, C::new(value)))
        }
        Change::Remove { entity, column } => with_column!(column, C => commands.remove::<C>(entity)),
        Change::LinkToItself(entity) => commands.insert(entity, Link(entity)),
        Change::Tag(entity) => commands.insert(entity, Tag),
        Change::Despawn(entity) => commands.despawn(entity),
    }
}

pub fn audit(program: &Program) -> (Log<Audit>, Systems) {
    with_column!(program.audited, C => audit_of::<C>())
}

fn audit_of<T: Component>() -> (Log<Audit>, Systems) {
    logging(|log| {
        move |added: Query<Entity, Added<T>>,
              changed: Query<Entity, Changed<T>>,
              mut removed: Removed<T>,
              mut notes: EventReader<Note>| {
            let (added, changed) = (added.iter().collect(), changed.iter().collect());
            log.push(Audit {
                added,
                changed,
                removed: removed.read().collect(),
                notes: notes.read().copied().collect(),
            });
        }
    })
}
