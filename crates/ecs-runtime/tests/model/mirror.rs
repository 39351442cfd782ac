//! A copy of some components, kept only by `Removed`, `Added` and `Changed`.

use crate::components::*;
use crate::model::Model;
use ecs_runtime::prelude::*;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

/// By whether the reader visits disabled rows, the component and its holder.
type Values = Arc<Mutex<BTreeMap<(bool, Kind, Entity), u64>>>;

const MIRRORED: [Kind; 4] = [Kind::Number, Kind::Wide, Kind::Likes, Kind::Burn];

pub struct Mirror {
    schedule: Schedule,
    values: Values,
    score: Arc<Mutex<u64>>,
}

impl Mirror {
    pub fn new(mut schedule: Schedule) -> Self {
        let (values, score) = (Values::default(), Arc::<Mutex<u64>>::default());
        schedule.add_systems((both::<Number>(&values), both::<Wide>(&values)));
        schedule.add_systems((both::<Likes>(&values), both::<Burn>(&values)));
        let shown = score.clone();
        schedule.add_systems(move |score: Res<Score>| {
            if score.is_changed() {
                *shown.lock().unwrap() = score.0;
            }
        });
        Self { schedule, values, score }
    }

    pub fn following_rollbacks() -> Self {
        let mut schedule = Schedule::presentation();
        schedule.follow_rollbacks();
        Self::new(schedule)
    }

    pub fn update_and_check(&mut self, world: &mut World, model: &Model) {
        self.schedule.run(world).unwrap();
        let is_shown = |&(sees_disabled, _, entity): &(bool, Kind, Entity)| {
            sees_disabled || model.get(entity, Kind::Disabled).is_none()
        };
        let keys = model.entities.keys().flat_map(|&it| MIRRORED.map(|kind| [(false, kind, it), (true, kind, it)]));
        let expected = keys.flatten().filter(is_shown).filter_map(|key| Some((key, model.get(key.2, key.1)?)));
        let mut values = self.values.lock().unwrap().clone();
        values.retain(|key, _| is_shown(key));
        assert_eq!(values, BTreeMap::from_iter(expected), "the mirror");
        assert_eq!(*self.score.lock().unwrap(), model.score, "the mirrored score");
    }
}

fn both<T: Part>(values: &Values) -> Systems {
    (follow::<T, ()>(false, values.clone()), follow::<T, Allow<Disabled>>(true, values.clone())).into_systems()
}

fn follow<T: Part, F: QueryFilter>(sees_disabled: bool, values: Values) -> Systems {
    let system = move |mut removed: Removed<T>,
                       added: Query<Entity, (Added<T>, F)>,
                       changed: Query<(Entity, &T), (Changed<T>, F)>| {
        let (mut values, key) = (values.lock().unwrap(), |entity| (sees_disabled, T::KIND, entity));
        removed.read().for_each(|entity| _ = values.remove(&key(entity)));
        for entity in added {
            assert!(values.insert(key(entity), u64::MAX).is_none(), "{:?} of {entity} is added twice", T::KIND);
        }
        for (entity, part) in changed {
            *values.get_mut(&key(entity)).expect("what changes was added") = part.value();
        }
    };
    system.into_systems()
}
