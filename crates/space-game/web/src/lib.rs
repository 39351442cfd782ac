//! The space game as a WebAssembly module. Entities cross to JavaScript as their bits, in a `bigint`.
#![forbid(unsafe_code)]

mod browser;
mod history;
mod inspect;
mod removals;
mod scene;
mod wording;

use ecs_runtime::prelude::*;
use history::{Handover, History};
use removals::Removals;
use scene::{Scene, address};
use space_game::{Game, Input, PlayerControlled};
use wasm_bindgen::prelude::*;

/// A game, with its last ten seconds.
#[wasm_bindgen]
pub struct Simulation {
    history: History,
    removals: Removals,
    scene: Scene,
}

#[wasm_bindgen]
impl Simulation {
    /// The opening scene.
    pub fn opening() -> Result<Self, JsError> {
        Self::new(Game::opening())
    }

    /// A generated map.
    pub fn generate(entities: u32, seed: u64) -> Result<Self, JsError> {
        Self::new(Game::generate(entities, seed)?)
    }

    /// The side of the map, which starts at 0 on both axes.
    #[wasm_bindgen(getter, js_name = mapSize)]
    pub fn map_size(&self) -> f32 {
        self.history.game().map().size
    }

    /// The tick that the game is at.
    #[wasm_bindgen(getter)]
    pub fn tick(&self) -> f64 {
        self.history.game().ticks() as f64
    }

    /// The first tick that `seek` can reach.
    #[wasm_bindgen(getter, js_name = oldestTick)]
    pub fn oldest_tick(&self) -> f64 {
        *self.history.ticks().start() as f64
    }

    /// The last tick that `seek` can reach.
    #[wasm_bindgen(getter, js_name = newestTick)]
    pub fn newest_tick(&self) -> f64 {
        *self.history.ticks().end() as f64
    }

    /// Runs one tick with these keys held, or replays a kept one if they ask for nothing new.
    pub fn step(&mut self, thrust: bool, left: bool, right: bool, fire: bool) -> Result<(), JsError> {
        // A key that has no effect must not abandon the kept ticks.
        let usable = self.flown_ship().map_or_else(Input::default, |ship| inspect::usable_keys(self.world(), ship));
        self.history.tick(Input {
            thrust: thrust && usable.thrust,
            left: left && usable.left,
            right: right && usable.right,
            fire: fire && usable.fire,
        })?;
        self.removals.record(&self.history);
        Ok(())
    }

    /// Goes to a tick of the last ten seconds.
    pub fn seek(&mut self, tick: f64) -> Result<(), JsError> {
        self.history.seek(tick as u64)?;
        self.removals.skip_replayed();
        Ok(())
    }

    /// The world's checksum, in hexadecimal.
    pub fn checksum(&self) -> Result<String, JsError> {
        Ok(format!("{:016x}", self.history.game().checksum()?))
    }

    /// The ship that the player flies.
    #[wasm_bindgen(getter)]
    pub fn flown(&self) -> Option<u64> {
        self.flown_ship().map(Entity::to_bits)
    }

    /// Gives the player a ship or a station, in place of the one they have.
    #[wasm_bindgen(js_name = takeOver)]
    pub fn take_over(&mut self, ship: u64) -> Result<(), JsError> {
        let ship = Entity::from_bits(ship).ok_or_else(|| JsError::new(&format!("{ship} is not an entity")))?;
        self.hand_back()?;
        Ok(self.history.hand_over(Handover::TakeOver(ship))?)
    }

    /// Returns the player's ship, if they have one, to its own pilot.
    #[wasm_bindgen(js_name = handBack)]
    pub fn hand_back(&mut self) -> Result<(), JsError> {
        Ok(self.flown_ship().map_or(Ok(()), |ship| self.history.hand_over(Handover::HandBack(ship)))?)
    }

    /// The entity at a point of the map, give or take `slack`.
    pub fn pick(&self, x: f32, y: f32, slack: f32) -> Option<u64> {
        inspect::pick(self.world(), x, y, slack).map(Entity::to_bits)
    }

    /// Another armed ship, in a fight if any is.
    #[wasm_bindgen(js_name = nextShip)]
    pub fn next_ship(&self, after: Option<u64>) -> Option<u64> {
        inspect::next_ship(self.world(), after.and_then(Entity::from_bits)).map(Entity::to_bits)
    }

    /// JSON about one entity, unless it is gone.
    pub fn details(&self, entity: u64) -> Option<String> {
        Some(inspect::details(self.world(), Entity::from_bits(entity)?)?.to_string())
    }

    /// JSON of an entity's components: each one's name, and its value as lines of text.
    pub fn components(&self, entity: u64) -> String {
        let rows = Entity::from_bits(entity).map(|entity| wording::components(self.world(), entity));
        serde_json::json!(rows.unwrap_or_default()).to_string()
    }

    /// The tick at which an entity left the world, if that is a kept one up to the present.
    #[wasm_bindgen(js_name = removalTick)]
    pub fn removal_tick(&self, entity: u64) -> Option<f64> {
        let tick = self.removals.tick_of(Entity::from_bits(entity)?, self.history.game().ticks())?;
        Some(tick as f64)
    }

    /// JSON about the whole game.
    pub fn status(&self) -> String {
        inspect::status(self.history.game()).to_string()
    }

    /// The address of the runs, their number, and the address of the looks. All hold until the game next changes.
    pub fn survey(&mut self) -> Vec<usize> {
        let game = self.history.game();
        self.scene.survey(game.world(), self.removals.recent(game.ticks()));
        vec![address(&self.scene.runs), self.scene.runs.len(), address(&self.scene.looks)]
    }
}

impl Simulation {
    fn new(mut game: Game) -> Result<Self, JsError> {
        game.runtime_mut().set_clock(browser::now).set_executor(Executor::Serial);
        let removals = Removals::watch(game.world_mut());
        Ok(Self { history: History::new(game)?, removals, scene: Scene::default() })
    }

    fn world(&self) -> &World {
        self.history.game().world()
    }

    fn flown_ship(&self) -> Option<Entity> {
        self.world().query::<Entity>().filter::<With<PlayerControlled>>().iter().next()
    }
}
