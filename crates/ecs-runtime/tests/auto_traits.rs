//! The auto traits of the public types. A private field can take one away, which breaks users' programs.
//!
//! Each type is listed under all of `Send`, `Sync`, `Unpin`, `UnwindSafe` and `RefUnwindSafe` that it has. The
//! compiler does the checking: this file doesn't build if one is lost.

use ecs_runtime::*;
use space_game as game;
use std::marker::{PhantomData, PhantomPinned};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::rc::Rc;

/// Has every auto trait.
#[derive(Component, Resource, Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Plain(u8);

/// Has only those that a component needs, so a type that starts to hold its parameter by value loses the others.
#[derive(Component, Resource)]
struct Pinned(PhantomPinned, PhantomData<Box<dyn Send + Sync>>);

macro_rules! assert_types {
    ($([$($bounds:tt)+] $($type:ty),+;)+) => {$({
        fn has<T: $($bounds)+>() {}
        $(has::<$type>();)+
    })+};
}

/// For values whose types have no name.
macro_rules! assert_values {
    ($([$($bounds:tt)+] $($value:expr),+;)+) => {$({
        fn has<T: $($bounds)+>(_: T) {}
        $(has($value);)+
    })+};
}

#[test]
fn core_types_keep_their_auto_traits() {
    assert_types! {
        [Send + Sync + Unpin + UnwindSafe + RefUnwindSafe]
            Applied, BytesKey, Checkpoint, ChildOf, Description, Disabled, Entity, Time, Uid, Uuid, WorldError,
            WorldStats, Name, Timer, DespawnOnExit<Plain>, AnyOf<(&Plain,)>, Ref<Plain>,
            Link, ChildBundle<Plain>, ChildrenBundle<Plain>, Via<ChildOf, &Plain>,
            Added<Plain>, Added<Pinned>, Changed<Plain>, Changed<Pinned>, ComponentKey<Plain>, ComponentKey<Pinned>,
            Has<Plain>, Has<Pinned>, Or<(With<Plain>,)>, Or<(With<Pinned>,)>, Res<Plain>, ResourceOptions<Plain>,
            ResourceOptions<Pinned>, With<Plain>, With<Pinned>, Without<Plain>, Without<Pinned>, QueryView<&Plain>,
            QueryState<&Plain>, QueryState<&Pinned>, QueryState<&mut Plain>, QueryState<Mut<Plain>, Changed<Plain>>,
            QueryState<(Entity, Option<&Plain>, Has<Plain>), Without<Pinned>>;
        [Send + Sync + Unpin + RefUnwindSafe]
            Mut<Plain>, Mut<[Plain]>, ResMut<Plain>;
        [Send + Sync + Unpin]
            CommandBuffer, DynamicChunk, DynamicChunks, DynamicQuery, DynamicTerm, Holders, Snapshot, World,
            EntityRef, Ref<Pinned>, EntityCommands, Links<Plain>, Links<Pinned>, Tree<&Plain>, Tree<&mut Pinned>,
            ComponentOptions<Plain>, ComponentOptions<Pinned>, EventReader<Plain>, EventReader<Pinned>, Lookup<Plain>,
            Lookup<Pinned>, Mut<Pinned>, Mut<[Pinned]>, Removed<Plain>, Removed<Pinned>, Res<Pinned>, ResMut<Pinned>,
            QueryView<&Pinned>, Query<&Plain>, Query<&Pinned>, Query<&mut Plain>, Query<Mut<Plain>, Changed<Plain>>,
            Query<(Entity, Option<&Plain>, Has<Plain>), Without<Pinned>>, QueryChunks<&Plain>, QueryChunks<&Pinned>,
            QueryChunks<&mut Plain>, QueryChunks<Mut<Plain>, Changed<Plain>>,
            QueryChunks<(Entity, Option<&Plain>, Has<Plain>), Without<Pinned>>, QueryIter<&Plain>, QueryIter<&Pinned>,
            QueryIter<&mut Plain>, QueryIter<Mut<Plain>, Changed<Plain>>,
            QueryIter<(Entity, Option<&Plain>, Has<Plain>), Without<Pinned>>;
    }
}

#[test]
fn raw_types_keep_their_auto_traits() {
    assert_types! {
        [Send + Sync + Unpin + UnwindSafe + RefUnwindSafe]
            raw::Access, raw::ColumnBorrows, raw::HeldColumns, raw::Reader, raw::Span, raw::Stamps, raw::PageId,
            raw::QueryCache<&Plain>, raw::QueryCache<&mut Pinned, Changed<Pinned>>;
        [Send + Sync + Unpin]
            raw::Columns, raw::ComponentType, raw::DynamicCache, raw::SpawnBatch, raw::TableView, raw::WorldBuilder,
            raw::WorldCell, raw::ResourceView;
    }
}

#[test]
fn schedule_types_keep_their_auto_traits() {
    assert_types! {
        [Send + Sync + Unpin + UnwindSafe + RefUnwindSafe]
            Executor, ScheduleError, SystemError, SystemSet, Single<&Plain>, Each<Rc<u8>, fn(&Plain), With<Pinned>>,
            PlanEdge, PlanGraph, PlanNode, PlanNodeKind, Probed;
        [Send + Sync + Unpin + RefUnwindSafe]
            EventWriter<Plain>, Local<Plain>;
        [Send + Sync + Unpin]
            On<Plain>, Commands, Spawner,
            EventWriter<Pinned>, ParamSet<(Res<Plain>,)>, ParamSet<(Res<Pinned>,)>, Local<Pinned>,
            ParamSet<(Query<&mut Plain>, Query<&Plain>)>;
        [Send + Unpin]
            Schedule, Systems;
    }
}

#[test]
fn save_types_keep_their_auto_traits() {
    assert_types! {
        [Send + Sync + Unpin + UnwindSafe + RefUnwindSafe]
            Diff, Difference, Format, SaveErrorKind, <Diff as IntoIterator>::IntoIter,
            <&Diff as IntoIterator>::IntoIter;
        [Send + Sync + Unpin]
            Registry, SaveError, reflect::Place, reflect::Reflector;
    }
}

#[test]
fn runtime_types_keep_their_auto_traits() {
    assert_types! {
        [Send + Sync + Unpin + UnwindSafe + RefUnwindSafe]
            FrameTime;
        [Send + Unpin]
            Runtime;
    }
}

#[test]
#[cfg(feature = "inspect")]
fn inspector_types_keep_their_auto_traits() {
    assert_types! {
        [Send + Unpin]
            inspect::Inspector;
        [Unpin]
            inspect::Inspected;
    }
}

#[test]
fn game_types_keep_their_auto_traits() {
    assert_types! {
        [Send + Sync + Unpin + UnwindSafe + RefUnwindSafe]
            game::Asteroid, game::Autonomous, game::AutonomousConfig, game::Cargo, game::Collider, game::Contact,
            game::Contacts, game::Context, game::Controls, game::Debris, game::Decision, game::Detectable,
            game::Detector, game::Drill, game::Engine, game::Faction, game::Handler, game::Health, game::Home,
            game::Input, game::Lifetime, game::Map, game::Market, game::Order, game::Ore, game::PlayerControlled,
            game::Position, game::Projectile, game::Role, game::Ship, game::Shipyard, game::State, game::Station,
            game::Statistics, game::Velocity, game::Weapon;
        [Send + Sync + Unpin]
            game::GameError;
        [Send + Unpin]
            game::Game;
    }
}

#[expect(dead_code, reason = "it need only compile")]
fn returned_iterators_keep_their_auto_traits(
    (world, entity): (&World, Entity),
    lookup: Lookup<ChildOf>,
    description: Description,
    mut query: Query<&Plain>,
    mut events: EventReader<Plain>,
    mut removed: Removed<Plain>,
    (table, component): (raw::TableView, &raw::ComponentType),
) {
    assert_values! {
        [Send + Sync + Unpin + UnwindSafe + RefUnwindSafe]
            description.components(), events.read(), events.read_with_tick(), removed.read(), raw::free_ids(world),
            raw::upcoming_ids(world);
        [Send + Sync + Unpin]
            world.ancestors(entity), world.descendants(entity), lookup.ancestors(entity), lookup.descendants(entity),
            query.byte_chunks(), query.par_iter(), query.par_iter_mut(), raw::tables(world), table.components(),
            table.entities(), table.column::<Plain>(component).unwrap(), table.bytes(component).unwrap();
    }
}
