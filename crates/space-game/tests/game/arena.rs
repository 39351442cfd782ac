//! A map with one station and its market, to put a few ships on.

use ecs_runtime::prelude::*;
use space_game::*;

pub const US: Faction = Faction(0);
pub const THEM: Faction = Faction(1);

pub struct Arena {
    pub game: Game,
    /// At (500, 500), unarmed.
    pub home: Entity,
    /// At (1500, 500).
    pub market: Entity,
}

impl Arena {
    pub fn new() -> Self {
        let mut game = Game::empty(Map { size: 4000.0, seed: 1 }).unwrap();
        let market = game.world_mut().spawn((Market, Position::at(1500.0, 500.0)));
        let home = game.world_mut().spawn((Station { stock: 0, credits: 0, market }, Position::at(500.0, 500.0), US));
        Self { game, home, market }
    }

    /// One of our ships.
    pub fn launch(&mut self, ship: Ship, x: f32, y: f32) -> Entity {
        let (mut commands, position) = (CommandBuffer::new(), Position::at(x, y));
        ship.launch(&mut commands, position, US, self.home);
        commands.apply(self.game.world_mut());
        let ships = self.game.world().query::<(Entity, &Position)>().filter::<With<Ship>>();
        ships.iter().find(|(_, place)| **place == position).unwrap().0
    }

    /// A ship that neither moves nor shoots.
    pub fn hulk(&mut self, faction: Faction, x: f32, y: f32) -> Entity {
        let body = (Position::at(x, y), Collider { radius: 12.0 }, Health::full(50.0));
        self.game.world_mut().spawn((Ship::Merchant, faction, body))
    }

    pub fn asteroid(&mut self, ore: u32, x: f32, y: f32) -> Entity {
        self.game.world_mut().spawn((Asteroid { ore }, Position::at(x, y), Collider { radius: 20.0 }))
    }

    pub fn run(&mut self, ticks: u32) {
        run(&mut self.game, ticks);
    }

    /// Fails unless `done` holds within half a minute of play.
    #[track_caller]
    pub fn run_until(&mut self, done: impl Fn(&Self) -> bool) {
        for _ in 0..1800 {
            self.run(1);
            if done(self) {
                return;
            }
        }
        panic!("it never happened: {:?}", self.game.statistics());
    }

    pub fn is_alive(&self, entity: Entity) -> bool {
        self.game.world().contains(entity)
    }

    pub fn get<T: Component>(&self, entity: Entity) -> &T {
        self.game.world().get(entity).unwrap()
    }

    pub fn get_mut<T: Component>(&mut self, entity: Entity) -> &mut T {
        self.game.world_mut().get_mut(entity).unwrap()
    }

    pub fn insert(&mut self, entity: Entity, bundle: impl Bundle) {
        self.game.world_mut().insert(entity, bundle).unwrap();
    }

    pub fn count<T: Component>(&self) -> usize {
        self.game.world().query::<&T>().count()
    }

    pub fn distance(&self, from: Entity, to: Entity) -> f32 {
        self.get::<Position>(from).distance(self.get(to))
    }
}

pub fn run(game: &mut Game, ticks: u32) {
    (0..ticks).for_each(|_| game.tick().unwrap());
}
