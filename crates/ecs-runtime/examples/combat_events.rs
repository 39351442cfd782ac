//! Combat and scoring, joined only by an event. Neither module names the other.

use ecs_runtime::prelude::*;

/// All that the two modules share.
struct Destroyed {
    name: &'static str,
    bounty: u32,
}

mod combat {
    use super::*;

    #[derive(Component)]
    pub struct Hull {
        pub name: &'static str,
        pub strength: i32,
        pub bounty: u32,
    }

    fn bombard(ship: Entity, hull: &mut Hull, mut destroyed: EventWriter<Destroyed>, mut commands: Commands) {
        hull.strength -= 10;
        if hull.strength <= 0 {
            destroyed.write(Destroyed { name: hull.name, bounty: hull.bounty });
            commands.despawn(ship);
        }
    }

    pub fn install(runtime: &mut Runtime) {
        runtime.on_tick(each(bombard));
    }
}

mod scoring {
    use super::*;

    #[derive(Resource)]
    pub struct Score(pub u32);

    fn collect_bounties(mut destroyed: EventReader<Destroyed>, mut score: ResMut<Score>) {
        for (ship, tick) in destroyed.read_with_tick() {
            score.0 += ship.bounty;
            println!("tick {tick}: the {} is destroyed, and the score is {}", ship.name, score.0);
        }
    }

    pub fn install(runtime: &mut Runtime) {
        runtime.world_mut().insert_resource(Score(0));
        // Events wait for their readers, so one that seldom runs loses none.
        runtime.on_tick(collect_bounties.run_if(|time: Res<Time>| time.tick() % 3 == 2));
    }
}

fn main() -> Result<(), ScheduleError> {
    let mut runtime = Runtime::new();
    combat::install(&mut runtime);
    scoring::install(&mut runtime);

    let fleet = [("drone", 10, 5), ("corvette", 20, 20), ("cruiser", 50, 100), ("fortress", 500, 1000)];
    runtime.world_mut().spawn_batch(fleet.map(|(name, strength, bounty)| combat::Hull { name, strength, bounty }));
    for _ in 0..6 {
        runtime.tick()?;
    }

    assert_eq!(runtime.world().resource::<scoring::Score>().0, 125);
    assert_eq!(runtime.world().len(), 1);
    Ok(())
}
