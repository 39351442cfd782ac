//! A tiny RTS in functional style. The game is an immutable value, and every step returns a new one.
//! Entities are known by UUID, and components by name. It needs the feature `uuid`.

use ecs_runtime::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
type Cell = [i32; 2];

const NAME: ComponentKey<String> = ComponentKey::new("name");
const POSITION: ComponentKey<Cell> = ComponentKey::new("position");
const GOAL: ComponentKey<Cell> = ComponentKey::new("goal");

/// Each game shares with the one before it every chunk that the step didn't write.
#[derive(Clone)]
struct Game(Snapshot);

impl Game {
    fn new() -> Result<Self> {
        Ok(Self(World::new().snapshot()?))
    }

    fn with_unit(&self, unit: Uid, name: &str, position: Cell) -> Result<Self> {
        Ok(Self(self.0.with(|world| {
            let entity = world.spawn(unit);
            world.insert_by_key(entity, &NAME, name.into())?;
            world.insert_by_key(entity, &POSITION, position)
        })?))
    }

    fn with_order(&self, unit: Uid, goal: Cell) -> Result<Self> {
        let entity = self.entity(unit)?;
        Ok(Self(self.0.with(|world| world.insert_by_key(entity, &GOAL, goal))?))
    }

    /// Every unit with a goal moves one cell towards it.
    fn step(&self) -> Result<Self> {
        let marching = DynamicQuery::new().write(&POSITION).read(&GOAL);
        Ok(Self(self.0.with(|world| {
            for mut chunk in world.query_dynamic_mut(&marching)? {
                for (position, goal) in chunk.write::<Cell>(0)?.iter_mut().zip(chunk.read::<Cell>(1)?) {
                    *position = [0, 1].map(|axis| position[axis] + (goal[axis] - position[axis]).signum());
                }
            }
            Ok(())
        })?))
    }

    fn entity(&self, unit: Uid) -> Result<Entity> {
        Ok(self.0.find(&unit).next().ok_or_else(|| format!("there is no unit {unit}"))?)
    }

    fn get<T: Clone + Send + Sync + 'static>(&self, unit: Uid, key: &ComponentKey<T>) -> Result<&T> {
        Ok(self.0.get_by_key(self.entity(unit)?, key).ok_or_else(|| format!("unit {unit} has no {}", key.name()))?)
    }
}

fn main() -> Result<()> {
    let (ball, tank) = (Uid::random(), Uid::random());
    let start = Game::new()?.with_unit(ball, "ball", [3, 4])?.with_unit(tank, "tank", [0, 0])?;

    // Two futures grow from one past, and all three stay at hand.
    let attack = start.with_order(tank, *start.get(ball, &POSITION)?)?.step()?.step()?.step()?.step()?;
    let retreat = start.with_order(tank, [-9, 0])?.step()?.step()?;

    for (title, game, tank_at) in [("start", start, [0, 0]), ("attack", attack, [3, 4]), ("retreat", retreat, [-2, 0])]
    {
        println!("{title}:");
        for unit in [ball, tank] {
            println!("  {unit}  {} at {:?}", game.get(unit, &NAME)?, game.get(unit, &POSITION)?);
        }
        assert_eq!((game.get(ball, &POSITION)?, game.get(tank, &POSITION)?), (&[3, 4], &tank_at));
    }
    Ok(())
}
