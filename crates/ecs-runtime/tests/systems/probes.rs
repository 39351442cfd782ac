//! `Schedule::set_probe`.

use crate::support::*;
use ecs_runtime::prelude::*;
use ecs_runtime::raw;

fn systems() -> Systems {
    let (double, add) = (|a: &mut A| a.0 *= 2, |a: &mut A| a.0 += 1);
    let spawn = |mut spawner: Spawner| _ = spawner.spawn(A(0));
    (each(double).named("double"), each(add).named("add"), spawn.named("spawn")).into_systems()
}

#[test]
fn a_probe_sees_the_world_after_each_fused_system_and_changes_nothing() {
    on_every_executor(|executor| {
        let ((mut world, entities), (mut twin, _)) = (numbered(MANY), numbered(MANY));
        let (log, mut probed) = (Log::new(), schedule(executor, systems()));
        let own = log.clone();
        probed.set_probe(move |probed, world| own.push((format!("{probed:?}"), world.snapshot().unwrap())));
        probed.run(&mut world).unwrap();
        probed.remove_probe().run(&mut world).unwrap();

        let seen = log.take();
        let seen =
            seen.iter().map(|(probed, it)| (&**probed, it.get::<A>(entities[5]).unwrap().0, it.len() - entities.len()));
        let expected = [
            ("Start", 5, 0),
            (r#"System("double")"#, 10, 0),
            (r#"System("add")"#, 11, 0),
            (r#"System("spawn")"#, 11, 0),
            (r#"Commands("spawn")"#, 11, 1),
        ];
        assert_eq!(Vec::from_iter(seen), expected);

        let mut plain = serial(systems());
        (0..2).for_each(|_| plain.run(&mut twin).unwrap());
        assert_eq!(values(&world), values(&twin));
    });
}

#[test]
fn a_snapshot_with_copied_pages_leaves_the_world_its_own() {
    let (mut world, _) = numbered(MANY);
    let address = |world: &World| world.query::<&A>().chunks().next().unwrap().as_ptr();
    let (before, expected) = (address(&world), values(&world));
    let copy = raw::copy_pages(&world.snapshot().unwrap(), |_| true);
    serial(systems()).run(&mut world).unwrap();
    assert!(address(&world) == before && address(&copy) != before);
    assert_eq!(values(&copy), expected);
}
