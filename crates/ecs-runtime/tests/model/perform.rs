//! Edits on a real world, by direct calls and by commands.

use crate::components::*;
use crate::edit::{Edit, Filter, Outcome, Verb};
use ecs_runtime::Name;
use ecs_runtime::prelude::*;
use rayon::iter::ParallelIterator;
use std::fmt;

/// A bundle type, chosen at run time.
pub struct Shape {
    pub kinds: &'static [Kind],
    pub perform: fn(&mut World, Edit) -> Outcome,
    pub record: fn(&mut CommandBuffer, Edit),
}

impl fmt::Debug for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kinds.fmt(f)
    }
}

trait Parts: Bundle + Clone {
    fn new(edit: Edit) -> Self;
    fn values(&self) -> Vec<u64>;
}

macro_rules! shapes {
    ($(($($part:ident $place:tt),+))*) => {
        pub static SHAPES: &[Shape] =
            &[$(Shape { kinds: &[$(Kind::$part),+], perform: perform::<($($part,)+)>, record: record::<($($part,)+)> }),*];

        $(impl Parts for ($($part,)+) {
            fn new(edit: Edit) -> Self {
                ($(<$part as Part>::new(edit.value(Kind::$part)),)+)
            }
            fn values(&self) -> Vec<u64> {
                vec![$(self.$place.value()),+]
            }
        })*
    };
}

shapes! {
    (Number 0)
    (Counted 0)
    (Tag 0)
    (Team 0)
    (Likes 0)
    (ChildOf 0)
    (Ship 0)
    (Bomb 0)
    (Wide 0)
    (Counted 0, Number 1)
    (Number 0, Wide 1, Counted 2)
    (Hull 0, Counted 1)
    (Tag 0, Team 1, Number 2)
    (ChildOf 0, Counted 1, Likes 2)
    (OwnedBy 0, Tag 1)
    (Disabled 0, Number 1)
    (Burn 0)
    (Stun 0)
    (Follows 0)
    (Burn 0, Counted 1)
    (Name 0, ChildOf 1)
    (Fleeting 0, Name 1, Number 2)
}

type Exchanged = (Tag, Counted, Team, Bomb, Burn);

/// Evaluates `$body` with `$f` as the type of `$filter`.
macro_rules! filtered {
    ($filter:expr, $f:ident => $body:expr) => {
        filtered!($filter, $f => $body;
            All (),
            Tagged With<Tag>,
            WideUntagged (With<Wide>, Without<Tag>),
            TeamOrBomb Or<(With<Team>, With<Bomb>)>,
            Hidden With<Disabled>,
            Unburnt Without<Burn>,
            StunnedOrTeam Or<(With<Stun>, With<Team>)>)
    };
    ($filter:expr, $f:ident => $body:expr; $($name:ident $type:ty),*) => {
        match $filter {
            $(Filter::$name => {
                type $f = $type;
                $body
            })*
        }
    };
}

fn bytes(edit: Edit) -> [u8; 3] {
    let [bytes @ .., _] = edit.number.to_le_bytes();
    bytes
}

/// `B` with the children of `Edit::descendants`.
fn tree<B: Parts>(edit: Edit) -> impl Bundle {
    let number = u64::from(edit.number);
    let leaves = children((0..number % 4).map(|_| Counted::from(number)));
    (B::new(edit), child((Number(number), leaves)), child(Team(edit.value(Kind::Team))))
}

fn perform<B: Parts>(world: &mut World, edit: Edit) -> Outcome {
    match call::<B>(world, edit) {
        Ok(returned) => Outcome::Done(returned),
        Err(WorldError::NoSuchEntity(_)) => Outcome::Gone,
        Err(_) => Outcome::Refused,
    }
}

fn call<B: Parts>(world: &mut World, edit: Edit) -> Result<Vec<u64>, WorldError> {
    let Edit { entity, filter, .. } = edit;
    match edit.verb {
        Verb::Spawn => return Ok(vec![world.spawn(B::new(edit)).to_bits()]),
        Verb::SpawnBatch => {
            let spawned = world.spawn_batch((0..edit.count).map(|place| B::new(edit.nth(place))));
            return Ok(spawned.into_iter().map(Entity::to_bits).collect());
        }
        Verb::Insert => world.insert(entity, B::new(edit))?,
        Verb::SpawnClone => return Ok(vec![world.spawn_clone(entity, B::new(edit))?.to_bits()]),
        Verb::SpawnTree => return Ok(vec![world.spawn(tree::<B>(edit)).to_bits()]),
        Verb::InsertTree => world.insert(entity, tree::<B>(edit))?,
        Verb::Remove => world.remove::<B>(entity)?,
        Verb::Take => {
            // Rust leaks a return value if a temporary's drop panics, so the bundle drops while `values` is a local.
            let values = world.take::<B>(entity)?.values();
            return Ok(values);
        }
        Verb::Exchange => world.exchange::<Exchanged>(entity, B::new(edit))?,
        Verb::Build => {
            let mut commands = CommandBuffer::new();
            record::<B>(&mut commands, edit);
            let Applied { skipped, mut errors } = commands.apply(world);
            errors.extend((skipped > 0).then_some(WorldError::NoSuchEntity(entity)));
            errors.pop().map_or(Ok(()), Err)?
        }
        Verb::InsertAll => return Ok(vec![filtered!(filter, F => world.insert_all::<F>(B::new(edit)))? as u64]),
        Verb::RemoveAll => return Ok(vec![filtered!(filter, F => world.remove_all::<F, B>()) as u64]),
        _ => return call_without_bundle(world, edit),
    }
    Ok(Vec::new())
}

fn call_without_bundle(world: &mut World, edit: Edit) -> Result<Vec<u64>, WorldError> {
    let (entity, target, number) = (edit.entity, edit.target, u64::from(edit.number));
    let is_number = edit.link_kind() == Kind::Number;
    match edit.verb {
        Verb::Despawn => world.despawn(entity)?,
        Verb::DespawnAll => return Ok(vec![filtered!(edit.filter, F => world.despawn_all::<F>()) as u64]),
        Verb::InsertKeyed => world.insert_by_key(entity, &KEYED, number.into())?,
        Verb::InsertBytes => world.insert_bytes(entity, &BYTES, &bytes(edit))?,
        Verb::RemoveKeyed => world.remove_by_key(entity, &KEYED)?,
        Verb::RemoveBytes => world.remove_by_key(entity, &*BYTES)?,
        Verb::Disable => world.disable(entity)?,
        Verb::Enable => world.enable(entity)?,
        Verb::CloneEntity => return Ok(vec![world.clone_entity(entity)?.to_bits()]),
        Verb::Link if is_number => return Ok(vec![world.link(entity, target, Number(number))?.to_bits()]),
        Verb::Link => return Ok(vec![world.link(entity, target, Counted::from(number))?.to_bits()]),
        Verb::Unlink if is_number => return Ok(vec![world.unlink::<Number>(entity, target).into()]),
        Verb::Unlink => return Ok(vec![world.unlink::<Counted>(entity, target).into()]),
        Verb::SetScore => world.resource_mut::<Score>().0 = number,
        Verb::WriteEvent => world.write_event(Ping(number)),
        Verb::Clear => world.clear(),
        Verb::GetMut => {
            world.get_mut::<Number>(entity).into_iter().for_each(|stored| stored.0 = number);
            world.get_mut::<Counted>(entity).into_iter().for_each(|stored| *stored.0 = number);
            world.get_mut::<Burn>(entity).into_iter().for_each(|stored| *stored.0.0 = number);
            world.get_mut::<Wide>(entity).into_iter().for_each(|stored| stored.set(number));
            world.get_by_key_mut(entity, &KEYED).into_iter().for_each(|stored| *stored.0 = number);
        }
        Verb::WriteLoop => filtered!(edit.filter, F => write_loop(world.query_mut().filter::<F>(), number)),
        Verb::WriteOdd => {
            for mut stored in world.query_mut::<Mut<Number>>() {
                stored.set_if_neq(Number(stored.0 & !1));
            }
        }
        Verb::WriteDynamic => {
            for mut chunk in world.query_dynamic_mut(&DynamicQuery::new().write(&KEYED))? {
                chunk.write::<Counted>(0)?.iter_mut().for_each(|stored| *stored.0 = number);
            }
        }
        verb => unreachable!("{verb:?} takes a bundle"),
    }
    Ok(Vec::new())
}

fn write_loop<F: QueryFilter>(mut query: Query<&mut Number, F>, number: u64) {
    match number % 5 {
        0 => query.iter_mut().for_each(|stored| stored.0 = number),
        1 => query.chunks_mut().for_each(|stored| stored.fill(Number(number))),
        2 => query.par_for_each(|stored| stored.0 = number),
        3 => query.par_iter_mut().for_each(|stored| stored.0 = number),
        _ => {
            for stored in query {
                stored.0 = number;
            }
        }
    }
}

fn record<B: Parts>(commands: &mut CommandBuffer, edit: Edit) {
    let Edit { entity, filter, .. } = edit;
    match edit.verb {
        Verb::Spawn => commands.spawn(B::new(edit)),
        Verb::SpawnBatch => commands.spawn_batch((0..edit.count).map(|place| B::new(edit.nth(place)))),
        Verb::Insert => commands.insert(entity, B::new(edit)),
        Verb::SpawnClone => commands.spawn_clone(entity, B::new(edit)),
        Verb::SpawnTree => commands.spawn(tree::<B>(edit)),
        Verb::InsertTree => commands.insert(entity, tree::<B>(edit)),
        Verb::Remove => commands.remove::<B>(entity),
        Verb::Exchange => commands.exchange::<Exchanged>(entity, B::new(edit)),
        Verb::Build => {
            let mut steps = commands.entity(entity);
            if edit.has_step(0) {
                steps.insert((Stun, Counted::from(5)));
            }
            if edit.has_step(1) {
                steps.remove::<Exchanged>();
            }
            steps.insert(B::new(edit));
            if edit.has_step(3) {
                steps.remove::<(Number, Stun)>();
            }
        }
        Verb::InsertAll => filtered!(filter, F => commands.insert_all::<F>(B::new(edit))),
        Verb::RemoveAll => filtered!(filter, F => commands.remove_all::<F, B>()),
        _ => record_without_bundle(commands, edit),
    }
}

fn record_without_bundle(commands: &mut CommandBuffer, edit: Edit) {
    let (entity, target, number) = (edit.entity, edit.target, u64::from(edit.number));
    let is_number = edit.link_kind() == Kind::Number;
    match edit.verb {
        Verb::Despawn => commands.despawn(entity),
        Verb::DespawnAll => filtered!(edit.filter, F => commands.despawn_all::<F>()),
        Verb::InsertKeyed => commands.insert_by_key(entity, &KEYED, number.into()),
        Verb::InsertBytes => commands.insert_bytes(entity, &BYTES, &bytes(edit)),
        Verb::RemoveKeyed => commands.remove_by_key(entity, &KEYED),
        Verb::RemoveBytes => commands.remove_by_key(entity, &*BYTES),
        Verb::Disable => commands.disable(entity),
        Verb::Enable => commands.enable(entity),
        Verb::CloneEntity => commands.clone_entity(entity),
        Verb::Link if is_number => commands.link(entity, target, Number(number)),
        Verb::Link => commands.link(entity, target, Counted::from(number)),
        Verb::Unlink if is_number => commands.unlink::<Number>(entity, target),
        Verb::Unlink => commands.unlink::<Counted>(entity, target),
        Verb::SetScore => commands.insert_resource(Score(number)),
        Verb::WriteEvent => commands.write_event(Ping(number)),
        verb => unreachable!("{verb:?} has no command"),
    }
}
