//! A real runtime, with hooks, systems that write, and readers that report what they see.

use crate::components::*;
use crate::edit::{Edit, Foresight};
use crate::reactions::{self, Poke};
use crate::readers::{LAZY_PERIOD, Seen, Topic, Who};
use ecs_runtime::prelude::*;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// Hooks and readers each take the world off its fast paths, so they are tried both on and off.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub has_hooks: bool,
    pub has_readers: bool,
    pub has_presenter: bool,
    pub executor: Executor,
}

#[derive(Default)]
struct Report {
    seen: Seen,
    rows: Vec<Entity>,
    recruit: Option<Entity>,
}

type Shared<T> = Arc<Mutex<T>>;

pub struct Game {
    pub setup: Setup,
    runtime: Runtime,
    report: Shared<Report>,
    commands: CommandBuffer,
    kept_query: QueryState<Entity, Changed<Number>>,
}

impl Game {
    pub fn new(setup: Setup) -> Self {
        let (mut runtime, report) = (Runtime::new(), Shared::default());
        runtime.set_executor(setup.executor).add_plugin(reactions::add_to);
        if setup.has_readers {
            runtime.on_tick(readers(Who::Eager, &report));
        }
        runtime.on_tick(writers(&report));
        if setup.has_readers {
            runtime
                .on_tick(readers(Who::Lazy, &report).run_if(|time: Res<Time>| time.tick().is_multiple_of(LAZY_PERIOD)));
        }
        if setup.has_presenter {
            runtime.on_frame(readers(Who::Presenter, &report));
        }
        runtime.world_mut().insert_resource(Score(0));
        runtime.world_mut().insert_resource(HookSum(0));
        let mut game = Self { setup, runtime, report, commands: CommandBuffer::new(), kept_query: QueryState::new() };
        game.add_hooks();
        game
    }

    pub fn world(&self) -> &World {
        self.runtime.world()
    }

    pub fn world_mut(&mut self) -> &mut World {
        self.runtime.world_mut()
    }

    pub fn add_hooks(&mut self) {
        if self.setup.has_hooks {
            let world = self.world_mut();
            world.on_add::<Tag>(|_, entity, commands| commands.insert(entity, Number(1)));
            world.on_remove::<Bomb>(|world, entity, commands| commands.despawn(world.get::<Bomb>(entity).unwrap().0));
            sum_hooks::<Number>(world);
            sum_hooks::<Wide>(world);
            sum_hooks::<Team>(world);
            sum_hooks::<Likes>(world);
            sum_hooks::<Burn>(world);
        }
    }

    /// Applies `edits` as commands, and returns what could be foreseen just before each.
    pub fn apply(&mut self, edits: &[Edit]) -> (Vec<Foresight>, Applied) {
        let foresights = Shared::<Vec<Foresight>>::default();
        for &edit in edits {
            let foresights = foresights.clone();
            self.commands.queue(move |world| foresights.lock().unwrap().push(Foresight::of(&edit, world)));
            (edit.shape.record)(&mut self.commands, edit);
        }
        let applied = self.commands.apply(self.runtime.world_mut());
        (std::mem::take(&mut foresights.lock().unwrap()), applied)
    }

    /// What the readers saw, the row order for the systems, and the id that the spawner got.
    pub fn tick(&mut self) -> (Seen, Vec<Entity>, Entity) {
        self.runtime.tick().unwrap();
        let Report { seen, rows, recruit } = std::mem::take(&mut *self.report.lock().unwrap());
        (seen, rows, recruit.unwrap())
    }

    /// Drops what the readers reported in a tick that panicked.
    pub fn forget_report(&mut self) {
        self.report.clear_poison();
        *self.report.lock().unwrap() = Report::default();
    }

    pub fn present(&mut self) -> Seen {
        self.runtime.present(Duration::ZERO).unwrap();
        let seen = std::mem::take(&mut self.report.lock().unwrap().seen);
        if self.setup.has_presenter {
            let changed = Vec::from_iter(self.kept_query.query_ref(self.runtime.world()).iter().map(Entity::to_bits));
            assert_eq!(changed, seen.get(Who::Presenter, Topic::Changed(Kind::Number)), "a kept query and a system");
        }
        seen
    }

    /// Ends the earlier inspector, starts another, and returns its address.
    #[cfg(feature = "inspect")]
    pub fn inspect(&mut self) -> String {
        self.runtime.inspect(&REGISTRY, 0).unwrap().address().into()
    }

    /// Saves the game, and loads it into this runtime or a new one.
    #[cfg(feature = "save")]
    pub fn resume(&mut self, format: Format, is_new: bool) {
        let mut file = Vec::new();
        self.runtime.save(&REGISTRY, format, &mut file).unwrap();
        if is_new {
            *self = Self::new(self.setup);
        }
        self.runtime.load(&REGISTRY, file.as_slice()).unwrap();
    }

    /// Starts the readers afresh and drops the pending triggers, as loading does, but in the same world.
    #[cfg(feature = "save")]
    pub fn restart_readers(&mut self) {
        let world = std::mem::take(self.world_mut());
        *self = Self::new(self.setup);
        *self.world_mut() = world;
        run_once(self.world_mut(), |mut pings: EventReader<Ping>| pings.clear()).unwrap();
        ecs_runtime::raw::take_triggers(self.world_mut());
    }
}

fn sum_hooks<T: Part>(world: &mut World) {
    let hook = |moment: Moment| {
        move |world: &World, entity, commands: &mut CommandBuffer| {
            may_panic();
            let token = moment.token(entity, T::KIND, world.get::<T>(entity).unwrap().value());
            commands.queue(move |world| {
                let HookSum(sum) = world.resource_mut();
                *sum = sum.wrapping_add(token);
            });
        }
    };
    world.on_add::<T>(hook(Moment::Add));
    world.on_insert::<T>(hook(Moment::Insert));
    world.on_replace::<T>(hook(Moment::Replace));
    world.on_remove::<T>(hook(Moment::Remove));
}

/// `Model::tick` says the same in the model's terms.
fn writers(report: &Shared<Report>) -> Systems {
    let (for_recruit, for_touch) = (report.clone(), report.clone());
    let recruit = move |mut spawner: Spawner, time: Res<Time>, rows: Query<Entity>| {
        for_recruit.lock().unwrap().rows = rows.iter().collect();
        for_recruit.lock().unwrap().recruit = Some(spawner.spawn((Number(time.tick()), Counted::from(time.tick()))));
    };
    let bump = |mut number: Mut<Number>| {
        if number.0.is_multiple_of(4) {
            number.0 += 5;
        }
    };
    let spread = |number: &mut Number, burn: Option<&mut Burn>| {
        if let Some(Burn(Counted(burn))) = burn {
            (number.0, **burn) = (number.0 + 1, number.0);
        }
    };
    let grow = |wide: &mut Wide| {
        may_panic();
        wide.set(wide.value() + 1);
    };
    let pass_down = |mut tree: Tree<Mut<Number>>| {
        tree.propagate(|mut number, parent| {
            if let Some(parent) = parent.filter(|parent| parent.0 % 5 == 1) {
                number.0 = parent.0 + 5;
            }
        });
    };
    let follow = |mut wide: Mut<Wide>, liked: Via<Likes, &Number>| wide.set(liked.0);
    let react = |entity: Entity, number: &Number, mut pings: EventWriter<Ping>, mut commands: Commands| {
        if number.0 % 11 == 2 {
            pings.write(Ping(number.0));
        }
        if number.0 % 3 == 2 {
            commands.trigger(entity, Poke);
        }
        if number.0 % 29 == 2 {
            commands.despawn(entity);
        }
    };
    let touch = move |changed: Query<(Entity, &mut Counted), Changed<Counted>>| {
        // The loop may panic in `Counted::clone`, and must not poison the report for readers on other threads.
        let touched = Vec::from_iter(changed.into_iter().map(|(entity, counted)| {
            *counted.0 += 1;
            entity.to_bits()
        }));
        for_touch.lock().unwrap().seen.note(Who::Toucher, Topic::Changed(Kind::Counted), touched);
    };
    let spread = each(spread).filter::<Without<Stun>>();
    (recruit, each(bump), spread, each(grow).filter::<With<Tag>>(), pass_down, each(follow), each(react), touch)
        .into_systems()
}

fn readers(who: Who, report: &Shared<Report>) -> Systems {
    let for_news = report.clone();
    let news = move |mut pings: EventReader<Ping>, score: Res<Score>| {
        let seen = &mut for_news.lock().unwrap().seen;
        assert_eq!(pings.missed(), 0);
        seen.note(who, Topic::Events, pings.read_with_tick().flat_map(|(ping, tick)| [ping.0, tick]));
        seen.note(who, Topic::Score, score.is_changed().then_some(score.0));
    };
    let plain = (watch::<Number>(who, report), watch::<Counted>(who, report), watch::<Wide>(who, report));
    let for_keyed = report.clone();
    let keyed = dynamic(DynamicQuery::new().filter(DynamicFilter::changed(&KEYED)), move |changed: DynamicChunks| {
        let entities = changed.flat_map(|chunk| chunk.entities()).map(|entity| entity.to_bits());
        for_keyed.lock().unwrap().seen.note(who, Topic::Changed(Kind::Keyed), entities);
    });
    (plain, watch::<Likes>(who, report), watch::<Burn>(who, report), keyed, news).into_systems()
}

fn watch<T: Part>(who: Who, report: &Shared<Report>) -> Systems {
    let report = report.clone();
    let system = move |added: Query<Entity, Added<T>>,
                       changed: Query<Entity, Changed<T>>,
                       all: Query<(Entity, Ref<T>)>,
                       mut removed: Removed<T>| {
        assert!(all.iter().filter(|(_, it)| it.is_added()).map(|(entity, _)| entity).eq(added), "`Ref` and `Added`");
        assert!(
            all.iter().filter(|(_, it)| it.is_changed()).map(|(entity, _)| entity).eq(changed),
            "`Ref` and `Changed`"
        );
        let seen = &mut report.lock().unwrap().seen;
        seen.note(who, Topic::Added(T::KIND), added.iter().map(Entity::to_bits));
        seen.note(who, Topic::Changed(T::KIND), changed.chunks().flatten().map(|entity| entity.to_bits()));
        seen.note(who, Topic::Removed(T::KIND), removed.read().map(Entity::to_bits));
    };
    system.into_systems()
}
