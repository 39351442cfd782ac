//! Files that players have. Never write them again: a change that fails here breaks saves, or
//! splits a network game between releases.

use crate::game::{self, *};
use crate::{Result, saved};
use ecs_core::{Entity, Time, Uid};
use ecs_save::Format;

const CHECKSUM: u64 = 0x16b5_3047_0009_b470;

#[test]
fn version_1_loads_with_its_checksum() -> Result {
    let registry = game::registry();
    for file in [&include_bytes!("../fixtures/version-1.json")[..], include_bytes!("../fixtures/version-1.bin")] {
        let mut world = registry.load(file)?;
        assert_eq!(registry.checksum(&world)?, CHECKSUM);

        let [ship, station] = Vec::from_iter(world.find(&Faction("Légion".into())))[..] else { panic!() };
        assert_eq!(world.get(ship), Some(&Position { x: 3.0, y: 1e-40 }));
        assert_eq!(world.get(ship), Some(&Targets(station)));
        assert_eq!(world.get_by_key(ship, &NAME).unwrap(), "the \"Kestrel\" // no comment");
        assert_eq!(world.get_bytes(ship, &mana()), Some(&[7, 1][..]));
        assert!(world.find(&Uid::from_u128(7)).eq([station]));
        assert_eq!(world.descendants(ship).count(), 2);
        assert_eq!(world.query::<&Cargo>().single()?.owed_to[&station], i128::MIN);
        assert_eq!(world.resource::<Time>(), &Time::new(59.94).at_tick(1234));
        assert_eq!(world.resource::<Score>(), &Score(u64::MAX));
        assert_eq!(Some(world.spawn(())), Entity::from_bits(2 << 32 | 7));
    }
    Ok(())
}

#[test]
fn the_same_calls_still_give_that_checksum() -> Result {
    assert_eq!(game::registry().checksum(&game::world()?)?, CHECKSUM);
    Ok(())
}

#[test]
fn a_change_to_one_entity_changes_one_line_of_json() -> Result {
    let (registry, mut world) = (game::registry(), game::world()?);
    let before = String::from_utf8(saved(&registry, &world, Format::Json)?)?;
    world.query_mut::<(&mut Position, &Targets)>().iter_mut().for_each(|(position, _)| position.x = 4.0);
    let after = String::from_utf8(saved(&registry, &world, Format::Json)?)?;
    assert_eq!(before.lines().zip(after.lines()).filter(|(before, after)| before != after).count(), 1);
    Ok(())
}
