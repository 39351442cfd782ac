//! Many-to-many links with data: who carries how much of what, and which factions stand together.

use ecs_runtime::Link;
use ecs_runtime::prelude::*;
use std::error::Error;

#[derive(Component, Clone)]
struct Title(&'static str);

/// The weight of one piece of a ware.
#[derive(Component, Clone)]
struct Weight(u32);

/// A link from a trader to a ware.
#[derive(Component, Clone)]
struct Carries(u32);

/// The weight of all that a trader carries.
#[derive(Component, Clone, Default)]
struct Load(u32);

#[derive(Component, Clone)]
#[component(relation)]
struct MemberOf(Entity);

/// A link between two factions.
#[derive(Component, Clone)]
struct Allied;

/// An event: `from` offers all of its `ware` to `to`.
struct Gift {
    from: Entity,
    to: Entity,
    ware: Entity,
}

/// An alliance holds both ways, and ends both ways.
fn make_alliances_mutual(world: &mut World) {
    fn ends(world: &World, link: Entity) -> Link {
        *world.get(link).expect("`Allied` is only used in links")
    }
    world.on_add::<Allied>(|world, link, commands| {
        commands.link(ends(world, link).to(), ends(world, link).from(), Allied)
    });
    world.on_remove::<Allied>(|world, link, commands| {
        commands.unlink::<Allied>(ends(world, link).to(), ends(world, link).from());
    });
}

/// Gifts pass between traders whose factions are joined by a chain of alliances.
fn give(
    mut gifts: EventReader<Gift>,
    members: Query<&MemberOf>,
    alliances: Links<Allied>,
    mut commands: Commands,
) -> Result<(), WorldError> {
    for &Gift { from, to, ware } in gifts.read() {
        let (ours, theirs) = (members.get(from)?.0, members.get(to)?.0);
        if ours == theirs || alliances.reachable(ours).any(|ally| ally == theirs) {
            // The counts are read when the command applies, so that two gifts in one tick add up.
            commands.queue(move |world| {
                let gift = count(world, from, ware);
                if world.unlink::<Carries>(from, ware) {
                    world.link(to, ware, Carries(count(world, to, ware) + gift)).expect("both are alive");
                }
            });
        }
    }
    Ok(())
}

fn count(world: &World, trader: Entity, ware: Entity) -> u32 {
    world.links::<Carries>().between(trader, ware).and_then(|link| world.get::<Carries>(link)).map_or(0, |it| it.0)
}

fn weigh(trader: Entity, load: &mut Load, inventory: Links<Carries>, counts: Query<&Carries>, wares: Query<&Weight>) {
    let weight_of = |(ware, link)| Some(wares.get(ware).ok()?.0 * counts.get(link).ok()?.0);
    load.0 = inventory.targets(trader).filter_map(weight_of).sum();
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut runtime = Runtime::new();
    runtime.on_tick((give, each(weigh)).chain());
    let world = runtime.world_mut();
    make_alliances_mutual(world);

    let [hills, river, coast] = ["hills", "river", "coast"].map(|title| world.spawn(Title(title)));
    let [miner, fisher] = [("miner", hills), ("fisher", coast)]
        .map(|(title, faction)| world.spawn((Title(title), MemberOf(faction), Load::default())));
    let [ore, salt] = [("ore", 10), ("salt", 1)].map(|(title, weight)| world.spawn((Title(title), Weight(weight))));
    world.link(miner, ore, Carries(3))?;
    world.link(miner, salt, Carries(2))?;
    world.link(fisher, salt, Carries(5))?;
    world.link(hills, river, Allied)?;

    let expect_loads = |runtime: &mut Runtime, when: &str, expected: [u32; 2]| {
        runtime.world_mut().write_event(Gift { from: fisher, to: miner, ware: salt });
        runtime.tick()?;
        println!("{when}:");
        let (world, titles) = (runtime.world(), runtime.world().query::<&Title>());
        for (link, count) in world.query::<(&Link, &Carries)>() {
            println!("  the {} has {} {}", titles.get(link.from())?.0, count.0, titles.get(link.to())?.0);
        }
        assert_eq!([miner, fisher].map(|trader| world.get::<Load>(trader).map(|load| load.0)), expected.map(Some));
        Ok::<(), Box<dyn Error>>(())
    };
    expect_loads(&mut runtime, "a gift from a stranger is refused", [32, 5])?;

    runtime.world_mut().link(river, coast, Allied)?;
    expect_loads(&mut runtime, "a gift from an ally's ally is taken", [37, 0])?;

    runtime.world_mut().despawn(ore)?;
    expect_loads(&mut runtime, "a despawned ware leaves every inventory", [7, 0])
}
