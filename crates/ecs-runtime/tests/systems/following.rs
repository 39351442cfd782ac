//! Frame systems that follow rollbacks. The model test checks that their mirror is right; these, that they get no more.

use crate::support::*;
use ecs_runtime::prelude::*;
use std::time::Duration;

/// What one frame saw of `A`: removed, added, changed; and whether `Score` had changed.
type Seen = (Vec<Entity>, Vec<Entity>, Vec<Entity>, bool);

struct Client {
    runtime: Runtime,
    log: Log<Seen>,
    ships: Vec<Entity>,
}

enum Mark {
    Checkpoint(Checkpoint),
    Snapshot(Snapshot),
}

impl Client {
    fn new() -> Self {
        let (log, system) = logging(|log: Log<Seen>| {
            move |mut gone: Removed<A>,
                  new: Query<Entity, Added<A>>,
                  changed: Query<Entity, Changed<A>>,
                  score: Res<Score>| {
                let [mut gone, mut new, mut changed]: [Vec<_>; 3] =
                    [gone.read().collect(), new.iter().collect(), changed.iter().collect()];
                [&mut gone, &mut new, &mut changed].into_iter().for_each(|list| list.sort());
                log.push((gone, new, changed, score.is_changed()));
            }
        });
        let mut runtime = Runtime::new();
        runtime.follow_rollbacks().on_frame(system).insert_resource(Score(0));
        let ships = runtime.world_mut().spawn_batch((0..MANY).map(A));
        Self { runtime, log, ships }
    }

    fn world(&mut self) -> &mut World {
        self.runtime.world_mut()
    }

    fn present(&mut self) -> Seen {
        self.runtime.present(Duration::ZERO).unwrap();
        self.log.take().pop().unwrap()
    }

    fn go_back(&mut self, mark: &Mark) {
        match mark {
            Mark::Checkpoint(checkpoint) => self.world().rewind(checkpoint).unwrap(),
            Mark::Snapshot(snapshot) => self.world().restore(snapshot),
        }
    }
}

/// Runs `test` with each way of going back. The mark is older than the first frame, which has then run.
fn each_way(test: impl Fn(&mut Client, &[Entity], &Mark)) {
    let ways: [fn(&mut World) -> Mark; 3] = [
        |world| Mark::Checkpoint(world.checkpoint().unwrap()),
        |world| Mark::Snapshot(world.snapshot().unwrap()),
        |world| Mark::Snapshot(world.fork().unwrap().snapshot().unwrap()),
    ];
    for way in ways {
        let mut client = Client::new();
        let (mark, ships) = (way(client.world()), client.ships.clone());
        assert_eq!(client.present().1.len(), MANY as usize);
        test(&mut client, &ships, &mark);
        assert_eq!(client.present(), NOTHING);
    }
}

const NOTHING: Seen = (Vec::new(), Vec::new(), Vec::new(), false);

#[test]
fn a_rollback_shows_as_the_difference_from_the_last_frame() {
    each_way(|client, ships, mark| {
        client.world().get_mut::<A>(ships[5_000]).unwrap().0 = 0;
        client.world().insert(ships[2], B(0)).unwrap();
        client.world().resource_mut::<Score>().0 = 1;
        let shot = client.world().spawn(A(0));
        client.world().despawn(ships[1]).unwrap();
        client.present();

        client.go_back(mark);
        client.world().get_mut::<A>(ships[7]).unwrap().0 = 0;
        assert_eq!(client.present(), (vec![shot], vec![ships[1]], vec![ships[1], ships[7], ships[5_000]], true));
    });
}

#[test]
fn an_id_that_names_another_entity_is_removed_and_added() {
    each_way(|client, _, mark| {
        let shot = client.world().spawn(A(1));
        client.present();
        client.go_back(mark);
        assert_eq!(client.world().spawn(A(2)), shot);
        assert_eq!(client.present(), (vec![shot], vec![shot], vec![shot], false));
    });
}

#[test]
fn a_death_that_is_replayed_is_not_reported_again() {
    each_way(|client, ships, mark| {
        for removed in [vec![ships[3]], vec![], vec![]] {
            client.go_back(mark);
            client.world().despawn(ships[3]).unwrap();
            assert_eq!(client.present(), (removed, vec![], vec![], false));
        }
    });
}

#[test]
fn spawns_and_despawns_that_no_frame_saw_leave_no_trace() {
    each_way(|client, ships, mark| {
        client.world().spawn(A(1));
        client.world().despawn(ships[3]).unwrap();
        client.go_back(mark);
        assert_eq!(client.present(), (vec![], vec![], vec![ships[3]], false));
    });
}

#[test]
fn a_change_to_a_disabled_entity_is_seen_once_it_is_enabled() {
    each_way(|client, ships, _| {
        client.world().disable(ships[0]).unwrap();
        let disabled = client.world().checkpoint().unwrap();
        client.world().enable(ships[0]).unwrap();
        client.world().insert(ships[0], A(9)).unwrap();
        client.present();
        client.world().rewind(&disabled).unwrap();
        assert_eq!(client.present(), NOTHING);
        client.world().enable(ships[0]).unwrap();
        assert_eq!(client.present(), (vec![], vec![], vec![ships[0]], false));
    });
}

#[test]
fn an_entity_that_comes_back_without_its_transient_component_is_added_again() {
    #[derive(Component)]
    #[component(transient)]
    struct Sprite;
    each_way(|client, ships, mark| {
        client.world().insert(ships[3], Sprite).unwrap();
        client.world().despawn(ships[3]).unwrap();
        client.go_back(mark);
        assert_eq!(client.present(), (vec![ships[3]], vec![ships[3]], vec![ships[3]], false));
    });
}

#[test]
fn an_id_that_dies_on_another_branch_is_not_removed_for_good() {
    each_way(|client, _, mark| {
        let shot = client.world().spawn(A(1));
        client.present();
        let later = Mark::Snapshot(client.world().snapshot().unwrap());
        client.go_back(mark);
        assert_eq!(client.world().spawn(A(2)), shot);
        client.world().despawn(shot).unwrap();
        client.go_back(&later);
        let (gone, new, ..) = client.present();
        assert_eq!((gone, new), (vec![shot], vec![shot]));
    });
}

#[test]
fn an_id_does_not_inherit_what_was_skipped_on_an_abandoned_branch() {
    each_way(|client, _, mark| {
        let hidden = client.world().spawn((A(1), Disabled));
        client.present();
        client.go_back(mark);
        client.present();
        assert_eq!(client.world().spawn(A(2)), hidden);
        assert_eq!(client.present().1, [hidden]);
        client.world().disable(hidden).unwrap();
        client.world().enable(hidden).unwrap();
    });
}

#[test]
fn a_snapshot_of_an_unrelated_world_replaces_everything_whatever_the_limit() {
    each_way(|client, ships, _| {
        let mut other = World::new();
        other.insert_resource(Score(0));
        let new = other.spawn_batch((0..2).map(A));
        other.set_removed_limit::<A>(10);
        client.world().restore(&other.snapshot().unwrap());
        assert_eq!(client.present(), (ships.to_vec(), new.clone(), new, true));
    });
}

#[test]
fn tick_systems_see_nothing_of_what_frames_are_told() {
    each_way(|client, ships, _| {
        let ((changed, watcher), (lost, mourner)) = (watcher::<Changed<A>>(), mourner());
        client.runtime.on_tick((watcher, mourner)).tick().unwrap();
        let checkpoint = client.world().checkpoint().unwrap();
        client.world().insert(ships[0], A(9)).unwrap();
        client.world().spawn(A(0));
        client.present();
        client.world().rewind(&checkpoint).unwrap();
        changed.take();
        client.runtime.tick().unwrap();
        assert_eq!((changed.take(), lost.take(), client.present().2), (vec![], vec![], vec![ships[0]]));
    });
}
